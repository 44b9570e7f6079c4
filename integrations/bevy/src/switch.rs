//! Switching levels. Only the level on show has entities, so a model that is far away is one mesh to Bevy.
//!
//! The program may despawn any of them before a command is applied, so commands here and in fades only try.

use bevy::camera::visibility::{DynamicSkinnedMeshBounds, NoAutoAabb};
use bevy::ecs::system::SystemParam;
use bevy::mesh::morph::MeshMorphWeights;
use bevy::prelude::*;
use bevy::utils::Parallel;

use crate::LevelSettings;
use crate::chain::{Choice, FarGroup, LevelMesh, Levels, Member, Shown, Skin};
use crate::choice::{Eye, choose};
use crate::fade::{self, Fade};

/// A node with a mesh, or a far group.
#[derive(bevy::ecs::query::QueryData)]
pub(crate) struct Owner {
    entity: Entity,
    levels: &'static Levels,
    shown: &'static Shown,
    transform: &'static GlobalTransform,
    group: Option<&'static FarGroup>,
    skin: Option<&'static Skin>,
}

/// What a switch reads of the world.
#[derive(SystemParam)]
pub(crate) struct Models<'w, 's> {
    settings: Res<'w, LevelSettings>,
    time: Res<'w, Time<Real>>,
    owners: Query<'w, 's, Owner>,
    joints: Query<'w, 's, &'static GlobalTransform>,
    children: Query<'w, 's, &'static Children>,
    meshes: Query<'w, 's, Option<&'static Fade>, With<LevelMesh>>,
}

pub(crate) fn switch_levels(
    mut commands: Commands,
    cameras: Query<(&Camera, &GlobalTransform), With<Camera3d>>,
    outermost: Query<Owner, Without<Member>>,
    models: Models,
    mut to_show: Local<Parallel<Vec<(Entity, Choice)>>>,
) {
    let active = cameras.iter().filter(|(camera, _)| camera.is_active);
    let eyes: Vec<Eye> = active
        .filter_map(|(camera, transform)| Eye::new(camera, transform, models.settings.pixel_error))
        .collect();
    if eyes.is_empty() {
        return;
    }
    outermost.par_iter().for_each(|owner| {
        let choice = models.next_choice(&owner, &eyes);
        if choice != owner.shown.choice || choice == Choice::Members {
            to_show.borrow_local_mut().push((owner.entity, choice));
        }
    });
    for (owner, choice) in
        to_show.drain().filter_map(|(entity, choice)| Some((models.owners.get(entity).ok()?, choice)))
    {
        models.show(&mut commands, &owner, choice, &eyes, false);
    }
}

impl Models<'_, '_> {
    fn next_choice(&self, owner: &OwnerItem, eyes: &[Eye]) -> Choice {
        let Shown { choice: last, fading_until } = *owner.shown;
        if last != Choice::Nothing && self.time.elapsed_secs_f64() < fading_until {
            return last;
        }
        let finest = match owner.group {
            Some(group) if group.keeps_parts || !self.settings.proxies => return Choice::Members,
            Some(_) => Choice::Members,
            None if owner.levels.0.levels.is_empty() => return Choice::Nothing,
            None => Choice::Level(0),
        };
        let by_joints = |skin: &Skin| {
            Some(self.joints.get(*skin.joints.first()?).ok()?.affine() * skin.first_joint_from_mesh)
        };
        let world_from_mesh = owner.skin.and_then(by_joints).unwrap_or(owner.transform.affine());
        choose(&owner.levels.0, world_from_mesh, eyes, last, finest)
    }

    /// Switches `owner` to `choice`, and its members to what follows from that. `is_group_switching` says that a
    /// proxy gives way to the owner or takes over from it, so that even its first level has to fade.
    fn show(
        &self,
        commands: &mut Commands,
        owner: &OwnerItem,
        choice: Choice,
        eyes: &[Eye],
        is_group_switching: bool,
    ) {
        let last = owner.shown.choice;
        let is_switching = choice != last && (is_group_switching || last != Choice::Nothing);
        if choice != last {
            let (start, seconds) = (self.time.elapsed_secs_f64(), self.settings.fade_seconds);
            let fade = (is_switching && seconds > 0.0).then_some(Fade { start, seconds, is_leaving: false });
            let fading_until = start + fade.map_or(0.0, |fade| f64::from(fade.seconds));
            commands.entity(owner.entity).try_insert(Shown { choice, fading_until });
            self.retire_meshes(commands, owner.entity, fade);
            if let Choice::Level(level) = choice {
                self.spawn_meshes(commands, owner, level, fade);
            }
        }
        let members = owner.group.iter().flat_map(|group| &group.members);
        for member in self.owners.iter_many(members.filter(|_| [last, choice].contains(&Choice::Members))) {
            let member_choice =
                if choice == Choice::Members { self.next_choice(&member, eyes) } else { Choice::Nothing };
            self.show(commands, &member, member_choice, eyes, is_switching);
        }
    }

    fn retire_meshes(&self, commands: &mut Commands, owner: Entity, fade: Option<Fade>) {
        for child in self.children.get(owner).into_iter().flatten() {
            match (self.meshes.get(*child), fade) {
                (Err(_) | Ok(Some(Fade { is_leaving: true, .. })), _) => {}
                (Ok(_), Some(fade)) => {
                    _ = commands.entity(*child).try_insert(Fade { is_leaving: true, ..fade }.begin())
                }
                (Ok(_), None) => commands.entity(*child).try_despawn(),
            }
        }
    }

    fn spawn_meshes(&self, commands: &mut Commands, owner: &OwnerItem, level: usize, fade: Option<Fade>) {
        let chain = &owner.levels.0;
        for primitive in &chain.levels[level].primitives {
            let mut mesh = commands.spawn((
                LevelMesh { level, is_proxy: owner.group.is_some() },
                ChildOf(owner.entity),
                Mesh3d(primitive.mesh.clone()),
                MeshMaterial3d(primitive.material.clone()),
                (chain.bounds, NoAutoAabb),
            ));
            if let Some(skin) = owner.skin.filter(|_| primitive.is_skinned) {
                mesh.try_remove::<NoAutoAabb>().try_insert((skin.for_mesh(), DynamicSkinnedMeshBounds));
            }
            if primitive.is_morphed {
                mesh.try_insert(MeshMorphWeights::Reference(owner.entity));
            }
            if let Some(fade) = fade {
                mesh.try_insert(fade.begin());
            } else if self.settings.fade_seconds > 0.0 {
                mesh.try_insert(fade::whole());
            }
        }
    }
}
