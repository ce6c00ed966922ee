//! Collects type definitions, from async-graphql's derives and from the catalog, into one document.

use std::collections::BTreeMap;

use apollo_compiler::{Name, Node, ast};
use async_graphql::registry::{MetaInputValue, MetaType, Registry};
use async_graphql::{InputType, OutputType};

use crate::error::{ApiError, Result};

/// A field, an argument or an input field.
#[derive(Clone, Default)]
pub struct Field {
    pub name: String,
    /// As SDL writes it. In this, and in the description, `{}` stands for the name given to [`Field::of`].
    pub type_name: String,
    pub description: String,
    pub arguments: Vec<Field>,
    default: Option<String>,
}

pub fn field(name: impl Into<String>, type_name: impl Into<String>, description: impl Into<String>) -> Field {
    Field { name: name.into(), type_name: type_name.into(), description: description.into(), ..Field::default() }
}

impl Field {
    pub fn with(self, arguments: Vec<Self>) -> Self {
        Self { arguments, ..self }
    }

    pub fn of(self, name: &str) -> Self {
        Self {
            type_name: self.type_name.replace("{}", name),
            description: self.description.replace("{}", name),
            ..self
        }
    }

    fn derived(name: &str, type_name: &str, description: &Option<String>) -> Self {
        // A `serde_json::Value` can be null.
        field(name, type_name.replace("JSON!", "JSON"), description.clone().unwrap_or_default())
    }

    fn derived_input(input: &MetaInputValue) -> Self {
        Self { default: input.default_value.clone(), ..Self::derived(&input.name, &input.ty, &input.description) }
    }

    fn to_output(&self) -> Node<ast::FieldDefinition> {
        Node::new(ast::FieldDefinition {
            description: description(&self.description),
            name: name(&self.name),
            arguments: self.arguments.iter().map(Self::to_input).collect(),
            ty: self.parsed_type(),
            directives: ast::DirectiveList::new(),
        })
    }

    fn to_input(&self) -> Node<ast::InputValueDefinition> {
        let default_value = self.default.as_deref().map(|default| match default {
            "[]" => ast::Value::List(Vec::new()),
            "true" | "false" => ast::Value::Boolean(default == "true"),
            _ => ast::Value::Enum(name(default)),
        });
        Node::new(ast::InputValueDefinition {
            description: description(&self.description),
            name: name(&self.name),
            ty: Node::new(self.parsed_type()),
            default_value: default_value.map(Node::new),
            directives: ast::DirectiveList::new(),
        })
    }

    fn parsed_type(&self) -> ast::Type {
        ast::Type::parse(&self.type_name, "type").expect("a declared type is well formed")
    }
}

fn name(text: &str) -> Name {
    Name::new(text).expect("the catalog gives only legal names")
}

fn description(text: &str) -> Option<Node<str>> {
    if text.is_empty() { None } else { Some(text.replace('\n', " ").as_str().into()) }
}

/// The fields of a type that the executor answers one by one. [`fields!`] declares them.
pub trait FieldSet: Sized {
    fn declare(builder: &mut Builder) -> Vec<Field>;

    /// The field of this name with its arguments, or None if it is not of this set.
    fn parse(name: &str, arguments: impl FnOnce() -> Result<serde_json::Value>) -> Result<Option<Self>>;
}

/// Declares fields as an enum, so that a `match` which leaves one unanswered does not compile. Each line has the
/// field's description, its name with a capital, the `InputObject` that has its arguments, and its type.
macro_rules! fields {
    (pub enum $set:ident { $($(#[doc = $doc:literal])* $variant:ident $(($arguments:ty))? : $type_name:literal,)* }) => {
        #[allow(dead_code, reason = "a live query reads its arguments each time that it runs")]
        pub enum $set {
            $($(#[doc = $doc])* $variant $(($arguments))?,)*
        }

        impl $crate::api::graphql::declare::FieldSet for $set {
            fn declare(_builder: &mut $crate::api::graphql::declare::Builder) -> Vec<$crate::api::graphql::declare::Field> {
                vec![$({
                    let name = heck::AsLowerCamelCase(stringify!($variant)).to_string();
                    $crate::api::graphql::declare::field(name, $type_name, concat!($($doc),*).trim())
                        $(.with(_builder.arguments::<$arguments>()))?
                }),*]
            }

            fn parse(
                name: &str,
                _arguments: impl FnOnce() -> $crate::error::Result<serde_json::Value>,
            ) -> $crate::error::Result<Option<Self>> {
                $(if $crate::api::graphql::declare::is_named(stringify!($variant), name) {
                    return Ok(Some(Self::$variant $(($crate::api::graphql::declare::typed::<$arguments>(_arguments()?)?))?));
                })*
                Ok(None)
            }
        }
    };
}

/// Whether `name` is a variant's, but for its capital.
pub fn is_named(variant: &str, name: &str) -> bool {
    let (capital, rest) = variant.split_at(1);
    name.strip_prefix(|first: char| capital.starts_with(first.to_ascii_uppercase()) && first.is_ascii_lowercase())
        == Some(rest)
}

/// Arguments that validation has passed, as their struct.
pub fn typed<T: serde::de::DeserializeOwned>(arguments: serde_json::Value) -> Result<T> {
    serde_json::from_value(arguments)
        .map_err(|cause| ApiError::bad_request(format!("an argument is malformed: {cause}")))
}

pub struct Builder {
    /// What the derives have said.
    derived: Registry,
    definitions: BTreeMap<String, ast::Definition>,
}

impl Builder {
    pub fn new() -> Self {
        let mut derived = Registry::default();
        // It is one Rust type as input and another as output.
        derived.ignore_name_conflicts.insert("DateTime".into());
        Self { derived, definitions: BTreeMap::new() }
    }

    pub fn finish(self) -> ast::Document {
        let mut document = ast::Document::new();
        document.definitions = self.definitions.into_values().collect();
        document
    }

    /// The fields of an `InputObject`, as arguments.
    pub fn arguments<T: InputType>(&mut self) -> Vec<Field> {
        T::create_type_info(&mut self.derived);
        let Some(MetaType::InputObject { input_fields, .. }) = self.derived.types.get(&*T::type_name()) else {
            unreachable!("arguments are an InputObject")
        };
        let arguments: Vec<_> = input_fields.values().map(Field::derived_input).collect();
        self.define_types_of(&arguments);
        arguments
    }

    /// The fields of a `SimpleObject`.
    pub fn fields<T: OutputType>(&mut self) -> Vec<Field> {
        T::create_type_info(&mut self.derived);
        self.derived_fields(&T::type_name())
    }

    /// Defines a `SimpleObject`, with more fields than its own, and every type that it uses.
    pub fn derived<T: OutputType>(&mut self, more: Vec<Field>) {
        T::create_type_info(&mut self.derived);
        self.define_derived(&T::type_name(), more);
    }

    /// The same with the fields of a set.
    pub fn derived_with<T: OutputType, F: FieldSet>(&mut self) {
        let more = F::declare(self);
        self.derived::<T>(more);
    }

    fn derived_fields(&mut self, type_name: &str) -> Vec<Field> {
        let own = self.derived.types[type_name].fields().into_iter().flat_map(|fields| fields.values());
        let fields: Vec<_> = own.map(|own| Field::derived(&own.name, &own.ty, &own.description)).collect();
        self.define_types_of(&fields);
        fields
    }

    fn define_types_of(&mut self, fields: &[Field]) {
        for field in fields {
            let type_name = field.type_name.trim_matches(['[', ']', '!']);
            if !self.definitions.contains_key(type_name) {
                self.define_derived(type_name, Vec::new());
            }
        }
    }

    fn define_derived(&mut self, type_name: &str, more: Vec<Field>) {
        match self.derived.types[type_name].clone() {
            MetaType::Object { description, .. } => {
                let fields = self.derived_fields(type_name);
                self.object(type_name, &description.unwrap_or_default(), &[], [fields, more].concat());
            }
            MetaType::InputObject { description, input_fields, .. } => {
                let fields: Vec<_> = input_fields.values().map(Field::derived_input).collect();
                self.define_types_of(&fields);
                self.input(type_name, &description.unwrap_or_default(), fields);
            }
            MetaType::Enum { description: about, enum_values, .. } => {
                let values = enum_values.values().map(|value| ast::EnumValueDefinition {
                    description: description(value.description.as_deref().unwrap_or_default()),
                    value: name(&value.name),
                    directives: ast::DirectiveList::new(),
                });
                let definition = ast::EnumTypeDefinition {
                    description: description(&about.unwrap_or_default()),
                    name: name(type_name),
                    directives: ast::DirectiveList::new(),
                    values: values.map(Node::new).collect(),
                };
                self.definitions.insert(type_name.into(), ast::Definition::EnumTypeDefinition(definition.into()));
            }
            // The catalog's fields use the scalars too, so those are defined apart.
            MetaType::Scalar { .. } | MetaType::Interface { .. } | MetaType::Union { .. } => {}
        }
    }

    pub fn object(&mut self, type_name: &str, about: &str, interfaces: &[&str], fields: Vec<Field>) {
        let definition = ast::ObjectTypeDefinition {
            description: description(about),
            name: name(type_name),
            implements_interfaces: interfaces.iter().copied().map(name).collect(),
            directives: ast::DirectiveList::new(),
            fields: fields.iter().map(Field::to_output).collect(),
        };
        self.definitions.insert(type_name.into(), ast::Definition::ObjectTypeDefinition(definition.into()));
    }

    pub fn interface(&mut self, type_name: &str, about: &str, fields: Vec<Field>) {
        let definition = ast::InterfaceTypeDefinition {
            description: description(about),
            name: name(type_name),
            implements_interfaces: Vec::new(),
            directives: ast::DirectiveList::new(),
            fields: fields.iter().map(Field::to_output).collect(),
        };
        self.definitions.insert(type_name.into(), ast::Definition::InterfaceTypeDefinition(definition.into()));
    }

    pub fn has_interface(&self, type_name: &str) -> bool {
        matches!(self.definitions.get(type_name), Some(ast::Definition::InterfaceTypeDefinition(_)))
    }

    pub fn input(&mut self, type_name: &str, about: &str, fields: Vec<Field>) {
        let definition = ast::InputObjectTypeDefinition {
            description: description(about),
            name: name(type_name),
            directives: ast::DirectiveList::new(),
            fields: fields.iter().map(Field::to_input).collect(),
        };
        self.definitions.insert(type_name.into(), ast::Definition::InputObjectTypeDefinition(definition.into()));
    }

    pub fn scalar(&mut self, type_name: &str, about: &str) {
        let directives = ast::DirectiveList::new();
        let definition =
            ast::ScalarTypeDefinition { description: description(about), name: name(type_name), directives };
        self.definitions.insert(type_name.into(), ast::Definition::ScalarTypeDefinition(definition.into()));
    }
}
