//! Switching levels. Only the level on show has entities, so a model that is far away is one mesh to Bevy.

use bevy::camera::visibility::{DynamicSkinnedMeshBounds, NoAutoAabb};
use bevy::ecs::system::SystemParam;
use bevy::mesh::morph::MeshMorphWeights;
use bevy::prelude::*;
use bevy::utils::Parallel;

use crate::LevelSettings;
use crate::chain::{BakedInto, Choice, FarGroup, LevelMesh, Levels, Member, Shown, Skin};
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
    mut busy: Local<Parallel<Vec<(Entity, Choice)>>>,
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
            busy.borrow_local_mut().push((owner.entity, choice));
        }
    });
    for (owner, choice) in
        busy.drain().filter_map(|(entity, choice)| Some((models.owners.get(entity).ok()?, choice)))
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
            None => Choice::Level(0),
        };
        let by_joints = |skin: &Skin| {
            Some(self.joints.get(*skin.joints.first()?).ok()?.affine() * skin.first_joint_from_mesh)
        };
        let world_from_mesh = owner.skin.and_then(by_joints).unwrap_or(owner.transform.affine());
        choose(&owner.levels.0, world_from_mesh, eyes, last, finest)
    }

    /// `replaces` says that something else showed in its place until now, so that it has to fade in.
    fn show(&self, commands: &mut Commands, owner: &OwnerItem, choice: Choice, eyes: &[Eye], replaces: bool) {
        let last = owner.shown.choice;
        let is_switching = choice != last && (replaces || last != Choice::Nothing);
        if choice != last {
            let (start, seconds) = (self.time.elapsed_secs_f64(), self.settings.fade_seconds);
            let fade = (is_switching && seconds > 0.0).then_some(Fade { start, seconds, is_leaving: false });
            let fading_until = start + fade.map_or(0.0, |fade| f64::from(fade.seconds));
            commands.entity(owner.entity).insert(Shown { choice, fading_until });
            self.retire_meshes(commands, owner.entity, fade);
            if let Choice::Level(level) = choice {
                self.spawn_meshes(commands, owner, level, fade);
            }
        }
        let members = owner.group.iter().flat_map(|group| &group.members);
        for member in self.owners.iter_many(members.filter(|_| [last, choice].contains(&Choice::Members))) {
            let own =
                if choice == Choice::Members { self.next_choice(&member, eyes) } else { Choice::Nothing };
            self.show(commands, &member, own, eyes, is_switching);
        }
    }

    fn retire_meshes(&self, commands: &mut Commands, owner: Entity, fade: Option<Fade>) {
        for child in self.children.get(owner).into_iter().flatten() {
            match (self.meshes.get(*child), fade) {
                (Err(_) | Ok(Some(Fade { is_leaving: true, .. })), _) => {}
                (Ok(_), Some(fade)) => {
                    _ = commands.entity(*child).insert(Fade { is_leaving: true, ..fade }.begin())
                }
                (Ok(_), None) => commands.entity(*child).despawn(),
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
                mesh.remove::<NoAutoAabb>().insert((skin.for_mesh(), DynamicSkinnedMeshBounds));
            }
            if primitive.is_morphed {
                mesh.insert(MeshMorphWeights::Reference(owner.entity));
            }
            if let Some(fade) = fade {
                mesh.insert(fade.begin());
            } else if self.settings.fade_seconds > 0.0 {
                mesh.insert(fade::whole());
            }
        }
    }
}

type IsChanged = Or<(Changed<Transform>, Changed<Visibility>)>;

/// A proxy shows its nodes where they were baked, so it is of no use once the program has moved or hidden one.
pub(crate) fn notice_changed_parts(
    nodes: Query<(&BakedInto, &Transform, &Visibility), IsChanged>,
    mut groups: Query<&mut FarGroup>,
) {
    for (baked, transform, visibility) in &nodes {
        if *transform != baked.transform || *visibility == Visibility::Hidden {
            let mut own = groups.iter_many_mut(&baked.groups);
            while let Some(mut group) = own.fetch_next() {
                group.keeps_parts = true;
            }
        }
    }
}
