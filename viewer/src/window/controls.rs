//! The orbit and fly cameras.

use std::collections::HashSet;

use wsg_runtime::glam::{EulerRot, Vec2};
use wsg_runtime::prelude::*;
use wsg_runtime::winit::event::{MouseButton, MouseScrollDelta, WindowEvent};
use wsg_runtime::winit::keyboard::{KeyCode, PhysicalKey};
use wsg_runtime::winit::window::Window;

use crate::args::Args;
use crate::stage::Stage;

/// The turn of a drag over the window's whole height.
const RADIANS_PER_HEIGHT: f32 = 3.5;
const STEEPEST_PITCH: f32 = 1.55;
const ZOOM_PER_NOTCH: f32 = 1.1;
const PIXELS_PER_NOTCH: f32 = 40.0;

const MOVES: [(KeyCode, Vec3); 6] = [
    (KeyCode::KeyW, Vec3::NEG_Z),
    (KeyCode::KeyS, Vec3::Z),
    (KeyCode::KeyA, Vec3::NEG_X),
    (KeyCode::KeyD, Vec3::X),
    (KeyCode::KeyQ, Vec3::NEG_Y),
    (KeyCode::KeyE, Vec3::Y),
];

pub struct Controls {
    /// Whether a drag turns the camera about itself, instead of about the pivot.
    pub flying: bool,
    /// How far ahead of the camera the pivot is. It also sets the speed of flight.
    distance: f32,
    /// Notches of the wheel that are still to be zoomed through.
    notches: f32,
    aspect: f32,
    cursor: Vec2,
    button: Option<MouseButton>,
    keys: HashSet<KeyCode>,
}

impl Controls {
    pub fn new(camera: &Camera, pivot: Vec3, args: &Args) -> Self {
        Self {
            flying: args.fly,
            distance: camera.eye.distance(pivot),
            notches: 0.0,
            aspect: args.size[0] as f32 / args.size[1] as f32,
            cursor: Vec2::ZERO,
            button: None,
            keys: HashSet::new(),
        }
    }

    pub fn frame(&mut self, camera: &mut Camera, stage: &Stage) {
        *camera = stage.framing(camera.forward(), self.aspect);
        (self.distance, self.notches) = (camera.eye.distance(stage.bounds.center), 0.0);
    }

    /// What the panel has `taken` starts nothing here, but still ends a drag or a key's press.
    pub fn handle(
        &mut self,
        app: &mut App,
        stage: &Stage,
        window: &Window,
        event: &WindowEvent,
        taken: bool,
    ) {
        match *event {
            WindowEvent::Resized(size) => self.aspect = size.width.max(1) as f32 / size.height.max(1) as f32,
            WindowEvent::Focused(false) => (self.button, self.keys) = (None, HashSet::new()),
            WindowEvent::MouseInput { state, button, .. } => {
                self.button = (state.is_pressed() && !taken).then_some(button)
            }
            WindowEvent::CursorMoved { position, .. } => {
                let cursor = Vec2::new(position.x as f32, position.y as f32);
                let moved = cursor - std::mem::replace(&mut self.cursor, cursor);
                self.drag(&mut app.scene.camera, moved / window.inner_size().height.max(1) as f32);
            }
            WindowEvent::MouseWheel { delta, .. } if !taken => {
                self.notches += match delta {
                    MouseScrollDelta::LineDelta(_, lines) => lines,
                    MouseScrollDelta::PixelDelta(pixels) => pixels.y as f32 / PIXELS_PER_NOTCH,
                }
            }
            WindowEvent::KeyboardInput { ref event, .. } => match event.physical_key {
                PhysicalKey::Code(key) if !event.state.is_pressed() => _ = self.keys.remove(&key),
                _ if taken || event.repeat => {}
                PhysicalKey::Code(KeyCode::Escape) => app.exit(),
                PhysicalKey::Code(KeyCode::KeyF) => {
                    self.frame(&mut app.scene.camera, stage);
                    app.renderer.view_mut().mark_cut();
                }
                PhysicalKey::Code(KeyCode::KeyC) => self.flying = !self.flying,
                PhysicalKey::Code(key) => _ = self.keys.insert(key),
                PhysicalKey::Unidentified(_) => {}
            },
            _ => {}
        }
    }

    /// `moved` is in heights of the window.
    fn drag(&self, camera: &mut Camera, moved: Vec2) {
        match self.button {
            Some(MouseButton::Left) => {
                let pivot = camera.eye + camera.forward() * self.distance;
                let (yaw, pitch, _) = camera.rotation.to_euler(EulerRot::YXZ);
                let turned = Vec2::new(yaw, pitch) - moved * RADIANS_PER_HEIGHT;
                let pitch = turned.y.clamp(-STEEPEST_PITCH, STEEPEST_PITCH);
                camera.rotation = Quat::from_euler(EulerRot::YXZ, turned.x, pitch, 0.0);
                if !self.flying {
                    camera.eye = pivot - camera.forward() * self.distance;
                }
            }
            Some(_) => {
                let view_height = 2.0 * self.distance / camera.clip_from_view(1.0).y_axis.y;
                camera.eye += camera.rotation * Vec3::new(-moved.x, moved.y, 0.0) * view_height;
            }
            None => {}
        }
    }

    pub fn update(&mut self, camera: &mut Camera, stage: &Stage, seconds: f32) {
        let notches = self.notches * (1.0 - (-15.0 * seconds).exp());
        self.notches -= notches;
        let radius = stage.bounds.radius;
        let distance = (self.distance / ZOOM_PER_NOTCH.powf(notches)).clamp(radius * 1e-4, radius * 1e4);
        if !self.flying {
            camera.eye += camera.forward() * (self.distance - distance);
        }
        self.distance = distance;

        let held = MOVES.iter().filter(|(key, _)| self.keys.contains(key));
        let has_shift = [KeyCode::ShiftLeft, KeyCode::ShiftRight].iter().any(|key| self.keys.contains(key));
        let speed = distance * if has_shift { 2.0 } else { 0.5 };
        let step = held.map(|(_, direction)| direction).sum::<Vec3>() * speed * seconds.min(0.25);
        camera.eye += camera.rotation * step;
        if let Projection::Perspective { near, .. } = &mut camera.projection {
            *near = distance.min(radius) * 1e-3;
        }
    }
}

#[test]
fn either_shift_key_moves_four_times_as_fast() {
    let (args, mut stage) = (<Args as clap::Parser>::parse_from(["wsg-view"]), Stage::default());
    stage.bounds.radius = 1.0;
    let moved = |keys: &[KeyCode]| {
        let mut camera = Camera::default().looking_at(Vec3::Z * 8.0, Vec3::ZERO);
        let mut controls = Controls::new(&camera, Vec3::ZERO, &args);
        controls.keys.extend(keys);
        controls.update(&mut camera, &stage, 0.25);
        8.0 - camera.eye.z
    };
    let with_shift = [KeyCode::ShiftLeft, KeyCode::ShiftRight].map(|shift| moved(&[KeyCode::KeyW, shift]));
    assert_eq!((moved(&[KeyCode::KeyW]), with_shift), (1.0, [4.0; 2]));
}
