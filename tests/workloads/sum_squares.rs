// Its time goes to iterators that are inlined into two lines, the first with three quarters of it.
// usage: sum_squares ROUNDS
use std::hint::black_box;

fn main() {
    let rounds: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    let numbers: Vec<u64> = (1..4000).collect();
    for _ in 0..rounds {
        let (long, short) = black_box(&numbers).split_at(3000);
        black_box(long.iter().map(black_box).max()); // three quarters
        black_box(short.iter().map(black_box).max()); // one quarter
    }
}
