//! A hash whose sums tell multisets apart, in whatever order they are added.

#[inline(always)]
pub(crate) fn scrambled(number: u32) -> u64 {
    let bits = u64::from(number).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (bits ^ bits >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93).swap_bytes()
}
