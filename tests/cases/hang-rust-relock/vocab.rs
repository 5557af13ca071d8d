use std::sync::Mutex;

static TOKENS: Mutex<Vec<u32>> = Mutex::new(Vec::new());

#[inline(never)]
fn is_known(token: u32) -> bool {
    TOKENS.lock().unwrap().contains(&token)
}

#[no_mangle]
pub extern "C" fn vocab_add(token: u32) {
    let mut tokens = TOKENS.lock().unwrap();
    if !is_known(token) {
        tokens.push(token);
    }
}
