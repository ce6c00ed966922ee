//! Makes cargo notice changes to the folders that are embedded in the binary.

fn main() {
    for folder in ["catalog", "console", "migrations"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
