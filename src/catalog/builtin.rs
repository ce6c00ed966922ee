//! Reads the files under `catalog/`. They are part of the binary, so a fault in one is a bug that any test shows.

use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use indexmap::IndexMap;
use serde::Deserialize;

use super::definition::{Offer, Resource};
use super::names::Names;
use super::problems::ProblemRules;
use super::rules::KindRules;
use super::shape::{Field, Object, Shape};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/catalog");

/// The rules of `rules.yaml`, which the reports rely on.
pub(super) static CORE: LazyLock<Vec<KindRules>> = LazyLock::new(|| with_problems(read("rules.yaml")));

/// Those of `neighbours.yaml`, which give way to a user's own.
pub(super) static NEIGHBOURS: LazyLock<Vec<KindRules>> = LazyLock::new(|| with_problems(read("neighbours.yaml")));

/// Both. An entry without a `name` adds to an earlier one.
pub static RULES: LazyLock<Vec<KindRules>> = LazyLock::new(|| [&CORE[..], &NEIGHBOURS[..]].concat());

fn with_problems(mut all: Vec<KindRules>) -> Vec<KindRules> {
    let mut problems: IndexMap<String, ProblemRules> = read("problems.yaml");
    for rules in &mut all {
        rules.problems = rules.name.as_ref().and_then(|name| problems.swap_remove(name)).unwrap_or_default();
    }
    all
}

/// The fields of `metadata`, which all kinds share.
pub static METADATA: LazyLock<Shape> = LazyLock::new(|| {
    let mut published = Object { name: "ObjectMeta".into(), fields: Vec::new() };
    Names::of_gateway().extend(&mut published, read::<Fields>("metadata.yaml").tree(), &[]);
    Shape::Object(published)
});

impl Resource {
    /// Whether it is one of `rules.yaml`. A neighbouring kind may have been stored as one that a user added.
    pub fn is_core(&self) -> bool {
        let name = self.name();
        CORE.iter().any(|rules| rules.resource == name)
    }
}

/// The built-in kinds, each with its rules.
pub fn offers() -> impl Iterator<Item = (Offer, &'static KindRules)> {
    #[derive(Deserialize)]
    struct KindFile {
        #[serde(flatten)]
        resource: Resource,
        description: String,
        #[serde(flatten)]
        fields: Fields,
    }
    RULES.iter().filter_map(|rules| {
        let file: KindFile = read(&format!("kinds/{}.yaml", heck::AsKebabCase(rules.name.as_ref()?)));
        Some((Offer { resource: file.resource, description: file.description, body: file.fields.tree() }, rules))
    })
}

/// One line a field, `PATH: TYPE | description`, with parents before their children.
#[derive(Deserialize)]
struct Fields {
    fields: IndexMap<String, String>,
}

impl Fields {
    fn tree(self) -> Object {
        let mut root = Object::default();
        for (path, line) in self.fields {
            let (type_name, description) =
                line.split_once(" | ").unwrap_or_else(|| panic!("{path} has no description"));
            let mut keys: Vec<_> = path.split('.').collect();
            let key = keys.pop().unwrap_or_default();
            let parent = if keys.is_empty() {
                Some(&mut root)
            } else {
                root.descend(&keys).and_then(|field| field.shape.innermost())
            };
            parent.unwrap_or_else(|| panic!("{path} has no parent")).fields.push(Field::new(
                key,
                description,
                shape(type_name),
            ));
        }
        root
    }
}

fn shape(type_name: &str) -> Shape {
    if let Some(item) = type_name.strip_prefix("list of ") {
        Shape::List(Box::new(shape(item)))
    } else if let Some(value) = type_name.strip_prefix("map of ") {
        Shape::map_of(shape(value))
    } else if type_name == "object" {
        Shape::Object(Object::default())
    } else {
        Shape::Leaf(serde_json::from_value(type_name.into()).unwrap_or_else(|_| panic!("{type_name} is no type")))
    }
}

fn read<T: serde::de::DeserializeOwned>(name: &str) -> T {
    let file = FILES.get_file(name).unwrap_or_else(|| panic!("catalog/{name} is missing"));
    serde_saphyr::from_slice(file.contents()).unwrap_or_else(|error| panic!("catalog/{name}: {error}"))
}
