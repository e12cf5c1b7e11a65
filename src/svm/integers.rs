//! Inner products of 16-bit integers, which x86 processors form up to four times as fast as those
//! of doubles. No library that we use has them, and the compiler does not find the instructions.

/// Samples in a panel.
pub const ROWS: usize = 4;
/// Genes in a step: one AVX-512 register.
pub const GENES: usize = 32;
/// Each two neighbouring genes of a step have a 32-bit sum to themselves, over all steps. That
/// cannot overflow if the values that it takes from one sample have at most this length.
pub const LONGEST: f64 = i16::MAX as f64;
/// Low bits that those sums drop, so that all sixteen can be added.
pub const DROPPED_BITS: u32 = 4;

/// Some genes of a few samples. A panel is a slice of steps.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Step(pub [[i16; GENES]; ROWS]);

/// The products of each sample of one panel with each of another.
pub type Tile = [[i32; ROWS]; ROWS];

/// A way to multiply panels that this processor has. All give the same integers.
#[derive(Clone, Copy)]
pub struct Multiplier(unsafe fn(&[Step], &[Step]) -> Tile);

impl Multiplier {
    /// Those that are faster than double precision here, the fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let found = [
            is_x86_feature_detected!("avx512vnni").then_some(Self(x86::with_vnni)),
            is_x86_feature_detected!("avx2").then_some(Self(x86::with_avx2)),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let found: [Option<Self>; 0] = [];
        found.into_iter().flatten()
    }

    #[inline(always)]
    pub fn tile(self, a: &[Step], b: &[Step]) -> Tile {
        // SAFETY: only `available` makes a multiplier, and it has found the instructions.
        unsafe { self.0(a, b) }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{DROPPED_BITS, ROWS, Step, Tile};

    // SAFETY of each `transmute`: it is between arrays of integers of one size.

    #[target_feature(enable = "avx512f,avx512vnni")]
    pub fn with_vnni(a: &[Step], b: &[Step]) -> Tile {
        let mut sums = [_mm512_setzero_si512(); ROWS * ROWS];
        for (&a, &b) in a.iter().zip(b) {
            let [a, b] = unsafe { transmute::<[Step; 2], [[__m512i; ROWS]; 2]>([a, b]) };
            for (at, sum) in sums.iter_mut().enumerate() {
                *sum = _mm512_dpwssd_epi32(*sum, a[at / ROWS], b[at % ROWS]);
            }
        }
        for sum in &mut sums {
            *sum = _mm512_srai_epi32::<DROPPED_BITS>(*sum);
        }
        // Adding neighbouring lanes, two registers into one, leaves a lane for each product.
        let even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
        let odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
        for registers in [8, 4, 2, 1] {
            for at in 0..registers {
                let pick = |lanes| _mm512_permutex2var_epi32(sums[2 * at], lanes, sums[2 * at + 1]);
                sums[at] = _mm512_add_epi32(pick(even), pick(odd));
            }
        }
        unsafe { transmute::<__m512i, Tile>(sums[0]) }
    }

    #[target_feature(enable = "avx2")]
    pub fn with_avx2(a: &[Step], b: &[Step]) -> Tile {
        let mut tile = Tile::default();
        // There are registers for two rows and half a step at a time.
        for (first, half) in [(0, 0), (0, 1), (2, 0), (2, 1)] {
            let mut sums = [_mm256_setzero_si256(); 2 * ROWS];
            let load = |step: &Step, row: usize| {
                let values = step.0[row].as_chunks::<16>().0[half];
                unsafe { transmute::<[i16; 16], __m256i>(values) }
            };
            for (a, b) in a.iter().zip(b) {
                for (at, sum) in sums.iter_mut().enumerate() {
                    let products =
                        _mm256_madd_epi16(load(a, first + at / ROWS), load(b, at % ROWS));
                    *sum = _mm256_add_epi32(*sum, products);
                }
            }
            for (at, sum) in sums.into_iter().enumerate() {
                let lanes = unsafe { transmute::<__m256i, [i32; 8]>(sum) };
                let shortened = lanes.into_iter().map(|lane| lane >> DROPPED_BITS);
                tile[first + at / ROWS][at % ROWS] += shortened.sum::<i32>();
            }
        }
        tile
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use std::array::from_fn;

    use super::*;

    #[test]
    fn every_multiplier_gives_the_plain_sums_up_to_the_longest_values() {
        // Two steps put four values into each sum, so these are as long as is allowed.
        let largest = (LONGEST / 2.0) as i16;
        let value = |row: usize, at: usize| match row {
            0 => largest,
            1 => -largest,
            _ => (f64::from(largest) * ((row * at) as f64).sin()) as i16,
        };
        let panel = |shift: usize| -> [Step; 2] {
            from_fn(|step| {
                Step(from_fn(|row| {
                    from_fn(|at| value(row, shift + step * GENES + at))
                }))
            })
        };
        let (a, b) = (panel(0), panel(100));
        let lane = |i: usize, j: usize, lane: usize| {
            let cells = (0..4).map(|at| (at / 2, 2 * lane + at % 2));
            let products = cells.map(|(s, g)| i32::from(a[s].0[i][g]) * i32::from(b[s].0[j][g]));
            products.sum::<i32>() >> DROPPED_BITS
        };
        let plain: Tile = from_fn(|i| from_fn(|j| (0..GENES / 2).map(|at| lane(i, j, at)).sum()));
        let tiles =
            Vec::from_iter(Multiplier::available().map(|multiplier| multiplier.tile(&a, &b)));
        assert!(!tiles.is_empty() || !is_x86_feature_detected!("avx2"));
        assert_eq!(tiles, vec![plain; tiles.len()]);
    }
}
