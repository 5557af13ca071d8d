#[no_mangle]
pub extern "C" fn token_at(index: usize) -> u32 {
    [11, 12, 13][index]
}
