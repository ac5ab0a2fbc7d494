//! The fuzzer's seeds, and every input with which it has found a fault.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail as the test does")]

mod checks;

#[test]
fn every_kept_input_passes_its_check() {
    let mut count = 0;
    for target in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fuzzed/inputs"))
        .unwrap()
        .flatten()
    {
        for input in std::fs::read_dir(target.path()).unwrap().flatten() {
            println!("{}", input.path().display());
            checks::run(
                target.file_name().to_str().unwrap(),
                &std::fs::read(input.path()).unwrap(),
            );
            count += 1;
        }
    }
    assert!(count >= 10);
}
