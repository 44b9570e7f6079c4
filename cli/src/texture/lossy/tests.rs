use block_compression::CompressionVariant;
use wsg_formats::BlobBuilder;
use wsg_formats::TextureFormat::{self, Bc5, Bc7};

use crate::TextureQuality;
use crate::texture::{Alpha, Pixels, Recipe, Role, blocks};

fn paint(width: u32, height: u32, color: impl Fn(u32, u32) -> [u32; 4]) -> Pixels {
    let texels = (0..width * height).flat_map(|at| color(at % width, at / width));
    Pixels { width, height, rgba: texels.map(|value| value.min(255) as u8).collect() }
}

fn noise(x: u32, y: u32, below: u32) -> u32 {
    let mixed = (x.wrapping_mul(0x9e37_79b9) ^ y.wrapping_mul(0x85eb_ca6b)).wrapping_mul(0xc2b2_ae35);
    ((mixed ^ mixed >> 15).wrapping_mul(0x27d4_eb2f) >> 16) % below
}

/// Hills with a grain that grows downwards, a channel that goes its own way, and holes with soft edges.
fn stone(x: u32, y: u32) -> [u32; 4] {
    let wave = |at: u32, period: u32| (at % period).abs_diff(period / 2);
    let height = 2 * wave(x + y, 46) + 3 * wave(3 * x + 1000 - y, 38) + noise(x, y, 2 + y % 128 / 4);
    let alpha = (24 * (wave(x, 26) + wave(y, 22)) + noise(y, x, 24)).saturating_sub(150);
    [40 + height + noise(y, x, 5), 20 + height, 9 * wave(y + x / 3, 30) + noise(x + 1, y, 4), alpha]
}

/// The blocks, and their texels.
fn encode(source: &Pixels, format: TextureFormat, alpha: Alpha, loss: f32) -> (Vec<u8>, Pixels) {
    let size = [source.width, source.height];
    let recipe = Recipe { role: Role::Data, alpha, format, size, quality: TextureQuality::Fast, loss };
    let bytes = recipe.encode_mip(source, blocks::Modes::All);
    let texels =
        blocks::expand(if format == Bc5 { CompressionVariant::BC5 } else { blocks::BC7 }, size, &bytes);
    (bytes, texels)
}

fn squared_error(a: &Pixels, b: &Pixels, channels: usize) -> f64 {
    let pairs = a.texels().iter().zip(b.texels()).flat_map(|(a, b)| a.iter().zip(b).take(channels));
    pairs.map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2)).sum()
}

#[test]
fn the_loss_is_spent_but_never_passed() {
    let source = paint(130, 99, stone);
    for (format, alpha, channels) in
        [(Bc7, Alpha::Ignored, 3), (Bc7, Alpha::Blended, 4), (Bc5, Alpha::Ignored, 2)]
    {
        let error = |loss| squared_error(&source, &encode(&source, format, alpha, loss).1, channels);
        for loss in [0.25, 2.0] {
            let lost = 10.0 * (error(loss) / error(0.0)).log10() as f32;
            assert!((loss / 2.0..=loss).contains(&lost), "{format:?} {alpha:?}: {lost} of {loss} dB");
        }
    }
}

#[test]
fn more_loss_compresses_better() {
    let source = paint(128, 128, stone);
    for format in [Bc7, Bc5] {
        let size = |loss| {
            let (mut blob, mip) = (BlobBuilder::new(), encode(&source, format, Alpha::Ignored, loss).0);
            blob.add_texture("stone", format, [128, 128], vec![mip]).unwrap();
            blob.to_compressed_bytes(|bytes| zstd::bulk::compress(bytes, 19)).unwrap().len()
        };
        let sizes = [0.0, 2.0, 6.0].map(size);
        assert!(sizes[1] < sizes[0] * 9 / 10 && sizes[2] < sizes[1] * 9 / 10, "{format:?}: {sizes:?}");
    }
}

#[test]
fn flat_colors_and_palettes_lose_nothing_beside_noise() {
    let swatch = |x: u32, y: u32| [noise(x, y, 256), 40 * (x % 2), 90, 255];
    let source = paint(128, 128, |x, y| match y {
        0..32 => swatch(x / 8, y / 8),
        32..64 => swatch(x / 2, y / 4),
        _ => stone(x, y),
    });
    for (format, channels) in [(Bc7, 3), (Bc5, 2)] {
        let [plain, lossy] = [0.0, 6.0].map(|loss| encode(&source, format, Alpha::Ignored, loss).1);
        assert!(plain.texels()[..128 * 32] == lossy.texels()[..128 * 32] && plain != lossy);
        let top =
            |pixels: &Pixels| Pixels { width: 128, height: 64, rgba: pixels.rgba[..4 * 128 * 64].to_vec() };
        let [plain, lossy] = [plain, lossy].map(|it| squared_error(&top(&source), &top(&it), channels));
        assert!(lossy <= plain, "{format:?}: {lossy} against {plain}");
    }
}

#[test]
fn a_gradient_stays_smooth_however_much_loss_is_left_over() {
    let source = paint(128, 128, |x, y| match y {
        0..96 => [60 + (3 * x + y) / 4, 30 + (x + 2 * y) / 5, 200 - x / 3, 255],
        _ => [noise(x, y, 256), noise(y, x, 256), noise(x + y, y, 256), 255],
    });
    for (format, channels) in [(Bc7, 3), (Bc5, 2)] {
        let lossy = encode(&source, format, Alpha::Ignored, 6.0).1;
        let pairs = source.texels().iter().zip(lossy.texels()).take(128 * 96);
        let worst = pairs.flat_map(|(a, b)| (0..channels).map(|at| a[at].abs_diff(b[at]))).max();
        assert!(worst <= Some(2), "{format:?}: {worst:?}");
    }
}

#[test]
fn the_same_texels_pass_the_alpha_test() {
    let source = paint(128, 128, stone);
    let [plain, lossy] = [0.0, 6.0].map(|loss| encode(&source, Bc7, Alpha::Tested(0.5), loss).1);
    let passing = |pixels: &Pixels| pixels.texels().iter().map(|texel| texel[3] >= 128).collect::<Vec<_>>();
    assert!(passing(&plain) == passing(&lossy) && plain != lossy);
}

#[test]
fn each_slab_holds_the_bound_on_any_number_of_threads() {
    // Mostly copies, which are quick to encode.
    let source = paint(1024, 520, |x, y| stone(x % 64, y % 16 + y / 260 * 100));
    let on_threads = |count| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap();
        pool.install(|| encode(&source, Bc7, Alpha::Ignored, 2.0).1)
    };
    let (plain, lossy) = (encode(&source, Bc7, Alpha::Ignored, 0.0).1, on_threads(1));
    assert!(lossy == on_threads(3) && lossy != plain);
    for slab in 0..2 {
        let rows = |it: &Pixels| Pixels {
            width: 1024,
            height: 260,
            rgba: it.rgba[slab * 4096 * 260..][..4096 * 260].to_vec(),
        };
        let [plain, lossy] = [&plain, &lossy].map(|it| squared_error(&rows(&source), &rows(it), 3));
        assert!(lossy <= plain * 10_f64.powf(0.2));
    }
}
