use std::fs::File;
use std::process::Command;
use std::{env, io};

#[inline(never)]
fn prepare_model() -> io::Result<bool> {
    let cache = File::create("cache.lock")?;
    cache.lock()?;
    let python = env::var("PYTHON").unwrap_or_else(|_| "python3".into());
    let status = Command::new(python).arg("convert.py").status()?;
    cache.unlock()?;
    Ok(status.success())
}

fn main() -> io::Result<()> {
    println!("converted: {}", prepare_model()?);
    Ok(())
}
