//! The frames' samples, summed up as a table or as JSON.

use std::fmt;
use std::time::Duration;

use serde::Serialize;
use wsg_runtime::{ClusterPool, FrameStats};

pub struct Sample {
    pub frame: Duration,
    /// The time spent moving the camera and the entities.
    pub update: Duration,
    pub stats: FrameStats,
    pub pool: ClusterPool,
}

#[derive(Serialize)]
struct Measure {
    name: String,
    unit: &'static str,
    median: f64,
    p99: f64,
}

#[derive(Serialize)]
pub struct Results {
    adapter: String,
    entities: usize,
    spawning_ms: f64,
    /// From the start of spawning, which for the terrain includes loading.
    first_picture_ms: f64,
    frames: usize,
    measures: Vec<Measure>,
}

impl Results {
    pub fn new(
        adapter: String,
        entities: usize,
        [spawning, first_picture]: [Duration; 2],
        samples: &[Sample],
    ) -> Self {
        let mut measures = Vec::new();
        let mut measure = |name: &str, unit, value: &dyn Fn(&Sample) -> Option<f64>| {
            let mut values: Vec<_> = samples.iter().filter_map(value).collect();
            values.sort_by(f64::total_cmp);
            if !values.is_empty() {
                let [median, p99] =
                    [50, 99].map(|percent| values[(values.len() * percent).div_ceil(100) - 1]);
                measures.push(Measure { name: name.into(), unit, median, p99 });
            }
        };
        let ms = |time: Duration| time.as_secs_f64() * 1e3;
        measure("frame", "ms", &|it| Some(ms(it.frame)));
        measure("CPU", "ms", &|it| Some(ms(it.update + it.stats.cpu_time)));
        measure("CPU moving entities", "ms", &|it| Some(ms(it.update)));
        measure("GPU", "ms", &|it| it.stats.gpu_time.map(ms));
        for (name, _) in samples.last().iter().flat_map(|it| &it.stats.passes) {
            let time =
                |it: &Sample| it.stats.passes.iter().find(|pass| pass.0 == *name).map(|pass| ms(pass.1));
            measure(&format!("GPU {name}"), "ms", &time);
        }
        measure("instances drawn", "", &|it| Some(it.stats.drawn().instances as f64));
        measure("triangles drawn", "", &|it| Some(it.stats.drawn().triangles as f64));
        measure("proxies drawn", "", &|it| Some(it.stats.proxies.instances as f64));
        measure("impostors drawn", "", &|it| Some(it.stats.impostors.instances as f64));
        measure("shadow instances", "", &|it| Some(it.stats.shadows.instances as f64));
        measure("shadow triangles", "", &|it| Some(it.stats.shadows.triangles as f64));
        measure("draw calls", "", &|it| Some(it.stats.draw_calls.into()));
        measure("uploaded", "bytes", &|it| Some(it.stats.uploaded_bytes as f64));
        let pool = |sample: &Sample| Some(sample.pool).filter(|pool| pool.size > 0);
        measure("pool used", "MiB", &|it| pool(it).map(|pool| pool.used as f64 / f64::from(1 << 20)));
        measure("pages missing", "", &|it| pool(it).map(|pool| pool.missing_pages as f64));
        let [spawning_ms, first_picture_ms] = [spawning, first_picture].map(ms);
        Self { adapter, entities, spawning_ms, first_picture_ms, frames: samples.len(), measures }
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { adapter, entities, spawning_ms, first_picture_ms, frames, .. } = self;
        write!(f, "{entities} entities spawned in {spawning_ms:.0} ms and shown in {first_picture_ms:.0}, ")?;
        writeln!(f, "{frames} frames, on {adapter}")?;
        write!(f, "{:20} {:>12} {:>12}", "", "median", "99th")?;
        self.measures.iter().try_for_each(|Measure { name, unit, median, p99 }| {
            let digits = if *unit == "ms" { 3 } else { 0 };
            write!(f, "\n{name:20} {median:12.digits$} {p99:12.digits$} {unit}")
        })
    }
}
