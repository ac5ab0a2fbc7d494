fn main() {
    // `cargo install` ignores the repository's own configuration, and an unrelated DATABASE_URL in the
    // environment would otherwise be asked to check the queries.
    if std::env::var_os("SQLX_OFFLINE").is_none() {
        println!("cargo:rustc-env=SQLX_OFFLINE=true");
    }
    println!("cargo:rerun-if-changed=../../migrations");
}
