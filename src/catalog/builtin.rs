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

pub static RULES: LazyLock<Vec<KindRules>> = LazyLock::new(|| {
    let mut all: Vec<KindRules> = read("rules.yaml");
    for (name, problems) in read::<IndexMap<String, ProblemRules>>("problems.yaml") {
        let rules = all.iter_mut().find(|rules| rules.name.as_ref() == Some(&name));
        rules.unwrap_or_else(|| panic!("{name} is no built-in kind")).problems = problems;
    }
    all
});

/// The fields of `metadata`, which all kinds share.
pub static METADATA: LazyLock<Shape> = LazyLock::new(|| {
    let mut published = Object { name: "ObjectMeta".into(), fields: Vec::new() };
    Names::of_gateway().extend(&mut published, read::<Fields>("metadata.yaml").tree(), &[]);
    Shape::Object(published)
});

impl Resource {
    pub fn is_builtin(&self) -> bool {
        let name = self.name();
        RULES.iter().any(|rules| rules.resource == name)
    }
}

/// The built-in kinds, in the order of their rules.
pub fn offers() -> impl Iterator<Item = Offer> {
    #[derive(Deserialize)]
    struct KindFile {
        #[serde(flatten)]
        resource: Resource,
        description: String,
        #[serde(flatten)]
        fields: Fields,
    }
    RULES.iter().map(|rules| {
        let name = rules.name.as_deref().expect("a built-in kind has a name");
        let file: KindFile = read(&format!("kinds/{}.yaml", heck::AsKebabCase(name)));
        Offer { resource: file.resource, description: file.description, body: file.fields.tree() }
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
