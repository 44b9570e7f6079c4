//! The window, on a virtual display of the test's own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::{expect, models, wsg_view};

/// Ends its process when a test fails.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

const SCREEN: [usize; 2] = [800, 600];

/// Xvfb, which keeps its pixels in a file.
struct Display {
    _server: Running,
    name: String,
    folder: tempfile::TempDir,
}

impl Display {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new("Xvfb");
        command
            .args(["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "800x600x24", "-fbdir"])
            .arg(folder.path());
        let mut server = Running(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("Xvfb"));
        let number = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { _server: server, name: format!(":{number}"), folder }
    }

    fn xdotool(&self, words: &str) {
        expect(0, Command::new("xdotool").env("DISPLAY", &self.name).args(words.split_whitespace()));
    }

    /// Waits until the count of pixels right of the panel in which `channel` (blue, green, red) stands out is right.
    #[track_caller]
    fn wait_for(&self, channel: usize, right: impl Fn(usize) -> bool) -> usize {
        let (start, mut last) = (Instant::now(), usize::MAX);
        loop {
            let file = std::fs::read(self.folder.path().join("Xvfb_screen0")).unwrap();
            let pixels = file[file.len() - SCREEN[0] * SCREEN[1] * 4..].as_chunks::<4>().0.iter().enumerate();
            let stands_out = |pixel: &[u8; 4]| pixel[channel] > pixel[0].saturating_add(40);
            let count = pixels.filter(|(at, pixel)| at % SCREEN[0] > 280 && stands_out(pixel)).count();
            if std::mem::replace(&mut last, count) == count && right(count) {
                return count;
            }
            assert!(start.elapsed() < Duration::from_secs(120), "{count} pixels");
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

#[test]
fn the_window_resizes_zooms_and_follows_its_blob_through_rebakes_and_damage() {
    let (folder, display) = (models::folder(), Display::start());
    let mut command = wsg_view(folder.path(), "ball.wsg --size 640x200 --no-shadows --no-msaa");
    command.env("DISPLAY", &display.name).env_remove("WAYLAND_DISPLAY").stderr(Stdio::piped());
    let mut viewer = Running(command.spawn().unwrap());
    let mut messages = BufReader::new(viewer.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    let (green, red) = (1, 2);

    let small = display.wait_for(red, |count| count > 15_000);
    display.xdotool("search --name wsg-view windowsize 800 400 windowfocus");
    let large = display.wait_for(red, |count| count > small * 3);
    display.xdotool("mousemove 600 200 click --repeat 8 --delay 10 5");
    display.wait_for(red, |count| count > 0 && count < large / 3);

    let path = folder.path().join("ball.wsg");
    std::fs::write(folder.path().join("new"), models::ball("ball", [0.05, 0.8, 0.05])).unwrap();
    std::fs::rename(folder.path().join("new"), &path).unwrap();
    display.wait_for(green, |count| count > 2000);
    assert!(messages.any(|line| line == "reloaded ball.wsg"));

    std::fs::File::options().write(true).open(&path).unwrap().set_len(100).unwrap();
    assert!(messages.any(|line| line.starts_with("warning: ball.wsg: truncated")));
    display.xdotool("key f");
    display.wait_for(green, |count| count > small * 3);
    display.xdotool("key Escape");
    assert!(viewer.0.wait().unwrap().success());
}

#[test]
fn without_a_display_it_says_so() {
    let folder = models::folder();
    let mut command = wsg_view(folder.path(), "ball.wsg");
    let (_, stderr) = expect(1, command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY"));
    assert!(stderr.starts_with("error: cannot show a window: ") && !stderr.contains(".rs"), "{stderr}");
}

#[test]
fn a_model_that_is_not_baked_is_refused_with_advice_before_a_window_shows() {
    let folder = models::folder();
    std::fs::write(folder.path().join("model.glb"), "glTF").unwrap();
    let mut command = wsg_view(folder.path(), "ball.wsg model.glb");
    let (_, stderr) = expect(1, command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY"));
    assert!(
        stderr.starts_with("error: model.glb: not a .wsg blob") && stderr.contains("with wsg-bake"),
        "{stderr}"
    );
}
