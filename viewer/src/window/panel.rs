//! The panel: frame times, counts for each level, the pool of clusters, and the switches.

use std::time::Duration;

use egui::{ComboBox, DragValue, Grid, ProgressBar, Rgba, ScrollArea, Slider, SliderClamping, Ui};
use wsg_runtime::prelude::*;
use wsg_runtime::{ClusterPool, Culling, DebugView, FarLevels, FrameStats};

use crate::stage::{ShownBlob, Stage};

/// The points of the window's height that the panel's title and margins take.
const TRIM_HEIGHT: f32 = 64.0;

#[derive(Default)]
pub struct Panel {
    /// The latest news about files, or a switch's failure.
    pub message: String,
    /// Smoothed.
    frame_seconds: f32,
}

impl Panel {
    pub fn note_frame(&mut self, seconds: f32) {
        self.frame_seconds += (seconds - self.frame_seconds) * (seconds * 4.0).min(1.0);
    }

    pub fn show(&mut self, ui: &mut Ui, app: &mut App, stage: &Stage, flying: &mut bool) {
        floating(ui.ctx(), |ui| {
            if stage.blobs.is_empty() {
                ui.strong("Drop a .wsg file on this window.");
            }
            let play =
                |ui: &mut Ui, scene: &mut Scene| stage.blobs.iter().try_for_each(|it| player(ui, scene, it));
            if let Err(error) = switches(ui, app, stage).and(play(ui, &mut app.scene)) {
                self.message = error.to_string();
            }
            ui.horizontal(|ui| {
                ui.radio_value(flying, false, "orbit");
                ui.radio_value(flying, true, "fly");
            });
            ui.weak("Drag to turn, right-drag to pan, wheel to zoom. WASD, Q and E move; F frames.");
            ui.separator();
            counts(ui, app.renderer.stats());
            pool(ui, app.scene.cluster_pool());
            if !self.message.is_empty() {
                ui.separator();
                ui.label(&self.message);
            }
            ui.separator();
            times(ui, app.renderer.stats(), self.frame_seconds);
        });
    }
}

/// Shows `contents` at the top left, and scrolls them if the window is too low.
fn floating(context: &egui::Context, contents: impl FnOnce(&mut Ui)) {
    let height = (context.content_rect().height() - TRIM_HEIGHT).max(0.0);
    let window = egui::Window::new("wsg-view").default_pos([8.0, 8.0]).default_width(220.0).resizable(false);
    window.show(context, |ui| {
        ScrollArea::vertical().min_scrolled_height(height).max_height(height).show(ui, contents)
    });
}

fn switches(ui: &mut Ui, app: &mut App, stage: &Stage) -> Result<(), Error> {
    let mut config = app.renderer.config();
    Grid::new("switches").show(ui, |ui| {
        ui.checkbox(&mut config.debug.level_tint, "level tint");
        ui.checkbox(&mut config.debug.wireframe, "wireframe");
        ui.end_row();
        optional(ui, &mut config.shadows, "shadows");
        optional(ui, &mut config.bloom, "bloom");
        ui.end_row();
        let mut culls = config.culling != Culling::NONE;
        ui.checkbox(&mut culls, "culling");
        config.culling = if culls { Culling::ALL } else { Culling::NONE };
        ui.checkbox(&mut config.debug.frozen_culling, "frozen culling");
        ui.end_row();
        ui.checkbox(&mut config.msaa, "MSAA");
        optional(ui, &mut config.debug.forced_level, "forced level");
        if app.scene.cluster_pool().size > 0 {
            ui.end_row();
            ui.checkbox(&mut config.debug.cluster_tint, "cluster tint");
        }
    });
    if let Some(level) = &mut config.debug.forced_level {
        let last =
            stage.blobs.iter().filter_map(|it| it.level_counts.model.checked_sub(1)).max().unwrap_or(0);
        // A level that the command line gave stays, for a blob that is dropped or rebaked later.
        ui.add(Slider::new(level, 0..=last).clamping(SliderClamping::Edits).text("level"));
    }
    far_switches(ui, &mut app.renderer, stage);
    let mut seconds = app.renderer.level_fade();
    ui.add(Slider::new(&mut seconds, 0.0..=2.0).clamping(SliderClamping::Edits).text("s of fade"));
    app.renderer.set_level_fade(seconds)?;
    if let &LodPolicy::PixelError(mut pixels) = app.scene.lod_policy() {
        let slider = Slider::new(&mut pixels, 0.1..=32.0).logarithmic(true).clamping(SliderClamping::Edits);
        ui.add(slider.text("pixel error"));
        app.scene.set_lod_policy(LodPolicy::PixelError(pixels))?;
    }
    app.renderer.set_config(config)
}

/// When far levels are drawn, if a blob has any.
fn far_switches(ui: &mut Ui, renderer: &mut Renderer, stage: &Stage) {
    let Some(last) = stage.blobs.iter().filter_map(|it| it.level_counts.far.checked_sub(1)).max() else {
        return;
    };
    let mut choice = renderer.far_levels();
    let forced = if let FarLevels::Forced(_) = choice { choice } else { FarLevels::Forced(0) };
    ui.horizontal(|ui| {
        ui.label("far levels");
        for (value, label) in [(FarLevels::Auto, "auto"), (FarLevels::Off, "off"), (forced, "forced")] {
            ui.selectable_value(&mut choice, value, label);
        }
    });
    if let FarLevels::Forced(level) = &mut choice {
        ui.add(Slider::new(level, 0..=last).clamping(SliderClamping::Edits).text("far level"));
    }
    renderer.set_far_levels(choice);
}

/// The choice of clip and its play control, for a blob that has clips.
fn player(ui: &mut Ui, scene: &mut Scene, blob: &ShownBlob) -> Result<(), Error> {
    let (clips, before) = (scene.clips(blob.model)?, scene.playback(blob.entity));
    if clips.is_empty() {
        return Ok(());
    }
    let label =
        |clip: Option<usize>| clip.map_or("at rest".into(), |at| format!("{at} {}", clips[at].name()));
    let mut clip = before.map(|playback| playback.clip);
    ComboBox::from_id_salt(blob.entity).selected_text(label(clip)).show_ui(ui, |ui| {
        for choice in [None].into_iter().chain((0..clips.len()).map(Some)) {
            ui.selectable_value(&mut clip, choice, label(choice));
        }
    });
    let mut after = clip.map(|clip| before.filter(|it| it.clip == clip).unwrap_or(Playback::new(clip)));
    if let Some(Playback { clip, time, speed, looping, .. }) = &mut after {
        ui.horizontal(|ui| {
            if ui.button(if *speed == 0.0 { "play" } else { "pause" }).clicked() {
                *speed = if *speed == 0.0 { 1.0 } else { 0.0 };
            }
            ui.add(DragValue::new(speed).speed(0.02).prefix("speed "));
            ui.checkbox(looping, "loop");
        });
        ui.add(Slider::new(time, 0.0..=clips[*clip].duration()).clamping(SliderClamping::Edits).text("s"));
    }
    if after == before { Ok(()) } else { scene.set_playback(blob.entity, after) }
}

/// A checkbox for a setting that is off as `None`.
fn optional<T: Default>(ui: &mut Ui, setting: &mut Option<T>, label: &str) {
    let mut on = setting.is_some();
    if ui.checkbox(&mut on, label).changed() {
        *setting = on.then(T::default);
    }
}

fn times(ui: &mut Ui, stats: &FrameStats, frame_seconds: f32) {
    let totals = [("frame", Duration::from_secs_f32(frame_seconds)), ("CPU", stats.cpu_time)];
    Grid::new("times").show(ui, |ui| {
        let mut row = |name: &str, time: Duration| {
            ui.label(name);
            ui.monospace(format!("{:8.2} ms", time.as_secs_f64() * 1e3));
            ui.end_row();
        };
        totals
            .into_iter()
            .chain(stats.gpu_time.map(|time| ("GPU", time)))
            .for_each(|(name, time)| row(name, time));
        stats.passes.iter().for_each(|(name, time)| row(&format!("    {name}"), *time));
    });
}

/// Nothing, unless a mesh has clusters.
fn pool(ui: &mut Ui, pool: ClusterPool) {
    if pool.size == 0 {
        return;
    }
    let [used, size] = [pool.used, pool.size].map(|bytes| bytes as f32 / (1 << 20) as f32);
    ui.separator();
    ui.add(ProgressBar::new(used / size).text(format!("pool: {used:.1} of {size:.1} MiB")));
    ui.label(format!("{} pages, {} missing, {} damaged", pool.pages, pool.missing_pages, pool.damaged_pages));
}

fn counts(ui: &mut Ui, stats: &FrameStats) {
    Grid::new("counts").show(ui, |ui| {
        for heading in ["", "instances", "triangles"] {
            ui.weak(heading);
        }
        ui.end_row();
        // The last level's tally has the far levels in it.
        let (mut levels, far) = (stats.levels, [stats.proxies, stats.impostors]);
        let [.., last] = &mut levels;
        last.instances -= far[0].instances + far[1].instances;
        last.triangles -= far[0].triangles + far[1].triangles;
        let tints = DebugView::LEVEL_TINTS.into_iter().cycle();
        let levels = levels.into_iter().zip(tints).enumerate().map(|(at, it)| (format!("level {at}"), it));
        let far = ["proxies", "impostors"]
            .map(String::from)
            .into_iter()
            .zip(far.into_iter().zip(DebugView::FAR_TINTS));
        let rows = levels.chain(far).chain([("shadows".into(), (stats.shadows, [0.3; 3]))]);
        for (name, (tally, [red, green, blue])) in rows.filter(|(_, (tally, _))| tally.instances > 0) {
            ui.colored_label(Rgba::from_rgb(red, green, blue), name);
            ui.monospace(format!("{:9}", tally.instances));
            ui.monospace(format!("{:9}", tally.triangles));
            ui.end_row();
        }
    });
}

#[test]
fn the_panel_is_as_high_as_its_contents_but_stays_in_the_window() {
    let bottom = |rows: usize| {
        let context = egui::Context::default();
        let screen_rect = Some(egui::Rect::from_min_size(egui::Pos2::ZERO, egui::vec2(800.0, 700.0)));
        // A layout settles over a few frames.
        for _ in 0..4 {
            let input = egui::RawInput { screen_rect, ..Default::default() };
            let show = |ui: &mut Ui| floating(ui.ctx(), |ui| (0..rows).for_each(|_| _ = ui.label("row")));
            context.run_ui(input, show).textures_delta.clear();
        }
        let layer = context.layer_id_at(egui::pos2(20.0, 20.0)).unwrap();
        context.memory(|memory| memory.area_rect(layer.id)).unwrap().bottom()
    };
    let [short, long] = [3, 100].map(bottom);
    assert!(short < 150.0 && (650.0..=700.0).contains(&long), "{short}, {long}");
}
