//! Every target: the binary's name picks the check.
#![no_main]

#[path = "../services/engine/tests/fuzzed/checks.rs"]
mod checks;

libfuzzer_sys::fuzz_target!(|input: &[u8]| checks::run(env!("CARGO_BIN_NAME"), input));
