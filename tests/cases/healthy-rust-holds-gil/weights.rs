use std::sync::mpsc;
use std::thread;
use std::time::Duration;

#[inline(never)]
fn read_at_limited_rate(tensors: u32) -> u32 {
    let mut bytes = 0;
    for _ in 0..tensors {
        thread::park_timeout(Duration::from_secs(5));
        bytes += 4096;
    }
    bytes
}

#[no_mangle]
pub extern "C" fn weights_load(tensors: u32) -> u32 {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(read_at_limited_rate(tensors)));
    receiver.recv().unwrap()
}
