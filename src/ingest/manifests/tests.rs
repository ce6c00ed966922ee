use std::io::Write;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicU64, Ordering};

use flate2::{Compression, write::GzEncoder};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::limits::{MAX_NESTING, MAX_OBJECT_BYTES, MAX_OBJECT_VALUES, MAX_PACKING};
use super::*;
use crate::catalog::Resource;

const HEAD: &str = "apiVersion: x.io/v1\nkind: Agent\nmetadata: {name: a}\n";
const JSON_HEAD: &str = r#"{"apiVersion":"x.io/v1","kind":"Agent","metadata":{"name":"a"}"#;

#[derive(Debug)]
struct Loaded {
    objects: Vec<Value>,
    origins: Vec<String>,
    tally: Tally,
}

fn agents() -> MirroredKinds {
    let agents = Resource { group: "x.io".into(), plural: "agents".into(), ..Resource::default() };
    MirroredKinds { resources: vec![agents], ..MirroredKinds::default() }
}

fn load(folder: &Path, name: &str) -> Result<Loaded, String> {
    let relative = |text: String| text.replace(&format!("{}/", folder.display()), "");
    let paths = [folder.join(name)];
    let (mut objects, mut origins, done) = (Vec::new(), Vec::new(), AtomicU64::new(0));
    let mut tally =
        read(&paths, &agents(), &|bytes| _ = done.fetch_add(bytes, Ordering::Relaxed), &mut |object, origin| {
            objects.push(object);
            origins.push(relative(origin.to_string()));
            Ok(())
        })
        .map_err(|error| relative(format!("{error:#}")))?;
    for names in [&mut tally.passed_over_examples, &mut tally.broken, &mut tally.incomplete] {
        *names = names.drain(..).map(relative).collect();
    }
    assert_eq!(total_bytes(&paths), Some(done.into_inner()));
    Ok(Loaded { objects, origins, tally })
}

fn load_with_file(content: &[u8], name: &str) -> Result<Loaded, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("f"), content).unwrap();
    load(folder.path(), name)
}

fn named(content: impl AsRef<[u8]>) -> Result<Loaded, String> {
    load_with_file(content.as_ref(), "f")
}

fn found(content: impl AsRef<[u8]>) -> Result<Loaded, String> {
    load_with_file(content.as_ref(), "")
}

fn agent(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "x.io/v1", "kind": "Agent", "metadata": {"name": name}, "spec": spec})
}

fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, content) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        builder.append_data(&mut header, path, *content).unwrap();
    }
    builder.into_inner().unwrap()
}

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(io::Cursor::new(Vec::new()));
    for (path, content) in members {
        writer.start_file(*path, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn xz(content: &[u8]) -> Vec<u8> {
    liblzma::encode_all(content, 0).unwrap()
}

fn zstd(content: &[u8]) -> Vec<u8> {
    zstd::encode_all(content, 1).unwrap()
}

fn bzip2(content: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    bzip2::read::BzEncoder::new(content, bzip2::Compression::fast()).read_to_end(&mut packed).unwrap();
    packed
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let (a, b) = (agent("a", json!("höst")), agent("b", json!(1)));
    let yaml_b = "apiVersion: x.io/v1\nkind: Agent\nmetadata:\n  name: b\nspec: 1\n";
    let yaml = format!("# note\n---\n{HEAD}spec: höst\n---\n\n---\n{yaml_b}...\n");
    let forms: [Vec<u8>; 9] = [
        format!("\u{feff}{}", yaml.replace('\n', "\r\n")).into(),
        utf16(&yaml, u16::to_le_bytes),
        utf16(&format!("{a:#}{b:#}"), u16::to_be_bytes),
        format!("\u{feff}{HEAD}spec: höst\n---\n{yaml_b}").into(),
        format!("# note\n{a}\n---\n{b}").into(),
        format!("{a}\n---\n{yaml_b}").into(),
        format!("{{apiVersion: x.io/v1, kind: Agent, metadata: {{name: a}}, spec: höst}}\n---\n{b}").into(),
        json!({"kind": "List", "items": [{"kind": "List", "items": [a]}, b]}).to_string().into(),
        [gzip(a.to_string()), gzip(b.to_string())].concat(),
    ];
    for (index, form) in forms.iter().enumerate() {
        assert_eq!(found(form).unwrap().objects, [a.clone(), b.clone()], "form {index}");
    }
}

#[test]
fn scalars_mean_what_kubectl_means() {
    let cases = json!({
        "2024-01-02T03:04:05Z": "2024-01-02T03:04:05Z", "2024-01-02": "2024-01-02", "=": "=", "'1'": "1",
        "\"true\"": "true", "!!str 1": "1", "!!int '1'": 1, "9223372036854775807": i64::MAX,
        "-9223372036854775808": i64::MIN, "0644": 420, "0x1f": 31, "1_000": 1000, "1e+06": 1e6, "-0.5": -0.5,
        "yes": true, "off": false, "~": null, "": null, "n": "n", "'yes'": "yes", "12e3": 12e3, "12e3456": "12e3456", "0x": "0x",
        "10.0.0.1": "10.0.0.1", "52:54:00": "52:54:00", ".inf": ".inf", "500m": "500m", "|\n  1\n": "1\n",
        "{1: a, true: b, 1.50: c}": {"1": "a", "true": "b", "1.50": "c"},
        "[&a {p: 1, q: 1}, {q: 2, <<: [*a, {p: 3, r: 3}]}]": [{"p": 1, "q": 1}, {"p": 1, "q": 2, "r": 3}],
    });
    for (text, expected) in cases.as_object().unwrap() {
        assert_eq!(&named(format!("{HEAD}spec: {text}")).unwrap().objects[0]["spec"], expected, "{text}");
    }
}

#[test]
fn a_typed_list_lends_its_kind_even_when_that_comes_last() {
    // Longer than both the parser's window and what is held in memory.
    let expected: Vec<_> = (0..300).map(|n| agent(&format!("a{n}"), json!("x".repeat(5000)))).collect();
    let items = expected.iter().map(|item| json!({"metadata": item["metadata"], "spec": item["spec"]}).to_string());
    let items: Vec<_> = items.collect();
    let json = format!("{{\"apiVersion\":\"x.io/v1\",\n\"items\":[\n{}],\"kind\":\"AgentList\"}}", items.join(",\n"));
    let yaml = format!("apiVersion: x.io/v1\nitems:\n- {}\nkind: AgentList\n", items.join("\n- "));
    for loaded in [named(json).unwrap(), named(yaml).unwrap()] {
        assert!(loaded.objects == expected);
        assert_eq!(loaded.origins[299], "f:302");
    }
}

#[test]
fn an_empty_list_is_a_manifest_and_an_object_may_have_items() {
    for items in ["items: null", "items: []", ""] {
        let loaded = named(format!("apiVersion: v1\nkind: AgentList\n{items}")).unwrap();
        assert_eq!((loaded.objects.len(), loaded.tally.files), (0, 1));
    }
    assert_eq!(named(format!("items: [1, {{a: 2}}]\n{HEAD}")).unwrap().objects[0]["items"], json!([1, {"a": 2}]));
}

#[test]
fn other_files_are_passed_over_in_a_folder_and_refused_by_name() {
    let others: [&[u8]; 12] = [
        b"",
        b"\x7fELF\0\0\xff",
        b"<html><body>kind: Agent</body></html>",
        b"I0102 03:04:05 main.go:1] started: a: b\n\tat x\n",
        b"[INFO] saw kind: Agent\n[INFO] done\n",
        b"# Usage\n\n```yaml\nkind: Agent\n```\n",
        b"{\"level\":\"info\",\"kind\":\"Agent\"}\npanic: oh\n",
        b"{\"kind\":\"Event\",\"apiVersion\":\"audit.k8s.io/v1\"}\n{\"kind\":\"Ev",
        b"{\"apiVersion\":\"2.0\",\"items\":[1, 2]}",
        b"replicas: 3\n",
        b"apiVersion: v1\nkind: Config\nusers: []\n",
        b"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n",
    ];
    for (index, content) in others.iter().enumerate() {
        let tally = found(content).unwrap().tally;
        assert_eq!((tally.files, tally.passed_over_examples), (0, vec!["f".into()]), "file {index}");
        assert!(named(content).unwrap_err().starts_with("f:"), "file {index}");
    }
}

#[test]
fn a_broken_manifest_is_named_with_its_line_and_never_quoted() {
    let packed = gzip(format!("{HEAD}spec: hunter2\n"));
    let mut damaged = archive(&[("a", HEAD.as_bytes()), ("hunter2", b"")]);
    damaged[1024 + 148..1024 + 156].copy_from_slice(b"hunter2 ");
    let cases: [(Vec<u8>, &str); 14] = [
        (HEAD.replace(' ', "\u{a0}").into(), "f:1: this is plain text"),
        (utf16(HEAD, u16::to_le_bytes).split_off(2), "f:1: not text in UTF-8, or in UTF-16 with a byte order mark"),
        ("kind: Agent\nmetadata: {name: [\n".into(), "f:2: not valid YAML"),
        (format!("{HEAD}spec: *hunter2\n").into(), "f:4: not valid YAML"),
        (format!("{HEAD}{HEAD}").into(), "f:4: a top-level key is repeated"),
        (format!("{HEAD}spec: a\0hunter2\n").into(), "f:4: not text"),
        ([HEAD.as_bytes(), b"spec: hunter2\xe9\n"].concat(), "f:4: not text"),
        (
            format!("{HEAD}---\napiVersion: x.io/v1\nkind: Agent\nspec: hunter2\n").into(),
            "f:5: the object has no metadata.name",
        ),
        ("kind: Agent\nmetadata: {name: hunter2}\n".into(), "f:1: the object has no apiVersion"),
        (format!("apiVersion: v1\nitems:\n- {JSON_HEAD}}}\n").into(), "f:1: the list has no kind"),
        (format!("{JSON_HEAD},\n\"spec\": \"hunter2").into(), "f:2: the JSON ends"),
        (format!("{JSON_HEAD}}}\n{JSON_HEAD},\"spec\":{{\n\"a\": hunter2}}}}").into(), "f:3: not valid JSON"),
        (packed[..packed.len() - 4].into(), "f:4: cannot read further"),
        (damaged, "f:1: cannot read further"),
    ];
    for (content, expected) in cases {
        let error = found(content).unwrap_err();
        assert!(error.starts_with(expected) && !error.contains("hunter2"), "{error}, not {expected}");
    }
}

#[test]
fn a_broken_file_of_other_kinds_is_named_and_passed_over() {
    let cases = [
        (
            "apiVersion: v1\nkind: Service\nmetadata:\n  name: {{ .Values.name }}\n",
            "f:4: not valid YAML: a key is not text",
        ),
        ("apiVersion: y.io/v1\nkind: Agent\nip: ***HIDDEN***\n", "f:3: not valid YAML: a value starts with `*`"),
        ("apiVersion: x.io/v1\nkind: AgentServiceConfig\nspec: 'cut", "f:3: not valid YAML"),
        ("{\"kind\":\"PodList\",\"apiVersion\":\"v1\",\"items\":[]}\n==== START logs", "f:2: not valid JSON"),
    ];
    for (content, expected) in cases {
        let tally = found(content).unwrap().tally;
        assert!(matches!(&tally.broken[..], [only] if only.starts_with(expected)), "{tally:?}");
        assert!(tally.empty_lists.is_empty(), "a broken list must not prune");
        assert!(named(content).unwrap_err().starts_with(expected));
        let padding = "# padding\n".repeat(20_000);
        assert!(found(format!("{content}\n{padding}---\n{HEAD}")).is_err(), "{content} hides an Agent");
    }
}

#[test]
fn an_incomplete_object_of_another_kind_is_named_and_the_rest_is_read() {
    for (other, expected) in [
        ("apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: a-}", "f:1: the object has no metadata.name"),
        ("metadata: {name: a}\nspec: {}", "f:1: the object has no kind"),
    ] {
        let loaded = found(format!("{other}\n---\n{HEAD}")).unwrap();
        assert_eq!(loaded.objects.len(), 1);
        assert!(matches!(&loaded.tally.incomplete[..], [only] if only.starts_with(expected)), "{loaded:?}");
    }
}

#[test]
fn every_packing_is_read_inside_every_other() {
    type Pack = fn(&[u8]) -> Vec<u8>;
    let packings: [Pack; 6] =
        [|text| gzip(text), xz, zstd, bzip2, |text| archive(&[("in", text)]), |text| zip(&[("in", text)])];
    for (outer, inner) in itertools::iproduct!(packings, packings) {
        let packed = outer(&inner(HEAD.as_bytes()));
        assert_eq!(found(&packed).unwrap().objects.len(), 1);
    }
    for pack in packings {
        let packed = pack(HEAD.as_bytes());
        let inside_the_content = packed.len().min(540) - 4;
        assert!(found(&packed[..inside_the_content]).is_err());
    }
}

#[test]
fn a_bomb_is_refused() {
    let zeros = zstd(&vec![0; 8 << 20]).repeat(100);
    let bomb = zstd(&[zstd(&archive(&[("a", HEAD.as_bytes())])), zeros].concat());
    assert!(found(bomb).unwrap_err().contains("more than the limit of 256 MiB"));
}

#[test]
fn folders_are_read_in_order_through_links_and_archives() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::create_dir(at("b")).unwrap();
    fs::write(at("c"), HEAD).unwrap();
    fs::write(at("b/log"), "a: b: c\n".repeat(20_000)).unwrap();
    fs::write(at("b/x"), format!("\n{HEAD}")).unwrap();
    fs::write(at("a.tar.gz"), gzip(archive(&[("in/one.gz", &gzip(HEAD)), ("in/log", b"started")]))).unwrap();
    symlink(folder.path(), at("b/loop")).unwrap();
    symlink(at("b"), at("b-again")).unwrap();
    symlink(at("missing"), at("dangling")).unwrap();
    symlink(at("self"), at("self")).unwrap();
    let loaded = load(folder.path(), "").unwrap();
    assert_eq!(loaded.origins, ["a.tar.gz/in/one.gz:1", "b/x:2", "c:1"]);
    assert_eq!((loaded.tally.files, loaded.tally.passed_over), (3, 4));
    assert_eq!(
        itertools::sorted(loaded.tally.passed_over_examples).as_slice(),
        ["a.tar.gz/in/log", "b/log", "dangling", "self"]
    );
    assert!(load(folder.path(), "missing").unwrap_err().starts_with("cannot read missing"));
    assert_eq!(total_bytes(&[at("c"), "-".into()]), None);
}

#[test]
fn nesting_loads_up_to_its_limit() {
    let forms = |depth: usize| {
        let spec = format!("{}{}", "[".repeat(depth - 1), "]".repeat(depth - 1));
        [
            format!("{JSON_HEAD},\"spec\":{spec}}}"),
            format!(r#"{{"apiVersion":"v1","items":[{{"metadata":{{"name":"a"}},"spec":{spec}}}],"kind":"AList"}}"#),
            format!("{HEAD}spec: {spec}"),
            format!("{HEAD}spec:\n{}1", "- ".repeat(depth - 1)),
        ]
    };
    for form in forms(MAX_NESTING) {
        assert_eq!(found(form).unwrap().objects.len(), 1);
    }
    for form in forms(MAX_NESTING + 1).into_iter().chain(forms(100_000)) {
        assert!(named(form).unwrap_err().contains("limit of 256 levels"));
    }
}

#[test]
fn what_is_past_a_limit_is_refused_by_its_name() {
    let long = "x".repeat(MAX_OBJECT_BYTES + 100);
    let laughs: String = (1..30).map(|n| format!("l{n}: &l{n} [{}]\n", format!("*l{},", n - 1).repeat(9))).collect();
    let cases = [
        (format!("{JSON_HEAD},\"spec\":\"{long}\"}}").into(), "limit of 16 MiB"),
        (format!("{HEAD}spec: {long}").into(), "limit of 16 MiB"),
        (format!("{JSON_HEAD},\"spec\":[{}0]}}", "0,".repeat(MAX_OBJECT_VALUES)).into(), "limit of 1000000 values"),
        (format!("{HEAD}l0: &l0 []\n{laughs}").into(), "alias expansion limit"),
        (format!("{HEAD}a: &a {}\nb: [{}]", &long[..100_000], "*a,".repeat(150)).into(), "alias expansion limit"),
        (format!("{HEAD}spec: &a [*a]").into(), "a value that contains it"),
        ((0..=MAX_PACKING).fold(Vec::from(HEAD), |inner, _| gzip(inner)), "limit of 8 layers"),
    ];
    for (content, expected) in cases {
        let error = found(content).unwrap_err();
        assert!(error.contains(expected), "{error}, not {expected}");
    }
}

#[test]
fn an_error_of_the_sink_ends_the_read() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("f"), HEAD).unwrap();
    let error = read(&[folder.path().into()], &agents(), &|_| {}, &mut |_, _| anyhow::bail!("full")).unwrap_err();
    assert_eq!(error.to_string(), "full");
}

fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-1e30..1e30).prop_map(Value::from),
        "[ -~\n\té日🚀]{0,12}".prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec(("[ -~]{0,6}", inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn every_format_gives_the_objects_back_and_no_cut_invents_one(
        specs in prop::collection::vec(any_value(), 1..4),
        format in 0..6,
        packing in 0..4,
        cut: prop::sample::Index,
    ) {
        let objects: Vec<_> = specs.into_iter().map(|spec| agent("a", spec)).collect();
        let list = json!({"apiVersion": "v1", "items": objects, "kind": "List"});
        let text: String = match format {
            0 => objects.iter().map(|object| format!("{object}\n")).collect(),
            1 => format!("{:#}", json!(objects)),
            2 => format!("{list:#}"),
            3 => format!("---\n{list:#}"),
            4 => serde_saphyr::to_string(&list).unwrap(),
            _ => objects.iter().map(|object| format!("---\n{}", serde_saphyr::to_string(object).unwrap())).collect(),
        };
        let bytes = match packing {
            0 => text.into_bytes(),
            1 => utf16(&text, u16::to_le_bytes),
            2 => gzip(text),
            _ => gzip(archive(&[("member", text.as_bytes())])),
        };
        prop_assert_eq!(&named(&bytes).unwrap().objects, &objects);
        // Only block-style YAML can be cut inside an object and stay well formed.
        if let (Ok(loaded), true) = (named(&bytes[..cut.index(bytes.len())]), format < 4 || packing > 1) {
            prop_assert!(objects.starts_with(&loaded.objects));
        }
    }
}
