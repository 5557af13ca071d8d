use std::sync::mpsc::{channel, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

type Task = (i32, Sender<i32>);

static POOL: OnceLock<Sender<Task>> = OnceLock::new();

fn start_pool() -> Sender<Task> {
    let (sender, receiver) = channel::<Task>();
    let receiver = Arc::new(Mutex::new(receiver));
    for _ in 0..3 {
        let receiver = Arc::clone(&receiver);
        thread::spawn(move || loop {
            let (value, reply) = receiver.lock().unwrap().recv().unwrap();
            reply.send(value * value).unwrap();
        });
    }
    sender
}

#[no_mangle]
pub extern "C" fn pool_square(value: i32) -> i32 {
    let (reply, result) = channel();
    POOL.get_or_init(start_pool).send((value, reply)).unwrap();
    result.recv().unwrap()
}
