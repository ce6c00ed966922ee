//! A path is written as it can be read back, and can be applied to an object and to a kind.
#![no_main]

use fleetgraph::parsers::{CATALOG, Path, parse_json, split_list};

const OBJECT: &str = r#"{"metadata": {"labels": {"a.b/c": "d"}, "name": "a"}, "spec": {"approved": true},
    "status": {"conditions": [{"status": "True", "type": "Ready"}, {"a": [[1], 2.5, null]}]}}"#;

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert!(text.is_char_boundary(Path::length_in(text)));
    assert_eq!(split_list(text).join(","), text);
    let Ok(path) = text.parse::<Path>() else { return };
    assert_eq!(path.to_string().parse::<Path>().as_ref(), Ok(&path), "written as {path}");

    let mut object = parse_json(OBJECT).unwrap();
    assert!(!path.fans_out() || path.read(&object).is_array());
    path.change(&mut object, &mut |value| _ = value.take());
    path.remove(&mut object);
    _ = CATALOG.named("AzureMachine").unwrap().operand(text, &CATALOG);
});
