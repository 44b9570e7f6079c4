use std::sync::LazyLock;
static T: LazyLock<[f64; 64]> = LazyLock::new(|| {
    std::array::from_fn(|i| std::env::var(format!("T{i}")).map_or(f64::NAN, |s| s.parse().unwrap()))
});
#[inline]
pub fn t(i: usize, d: f64) -> f64 {
    let v = T[i];
    if v.is_nan() { d } else { v }
}
pub struct Timer(std::time::Instant, &'static str);
pub fn timer(n: &'static str) -> Timer {
    Timer(std::time::Instant::now(), n)
}
impl Drop for Timer {
    fn drop(&mut self) {
        if t(31, 0.0) > 0.0 {
            eprintln!("{:>14} {:.1} ms", self.1, self.0.elapsed().as_secs_f64() * 1e3);
        }
    }
}
