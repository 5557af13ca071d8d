use std::io::Write;
use std::process::{Command, Stdio};

#[inline(never)]
fn normalize_corpus(corpus: &str) -> Vec<u8> {
    let mut filter = Command::new("tr")
        .args(["A-Z", "a-z"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    println!("READY");
    filter.stdin.take().unwrap().write_all(corpus.as_bytes()).unwrap();
    filter.wait_with_output().unwrap().stdout
}

fn main() {
    let corpus = "One Line Of Training Text\n".repeat(100_000);
    println!("{} bytes", normalize_corpus(&corpus).len());
}
