//! How objects get in: by watches and by imports, both through [`Intake`].

mod diff;
mod import;
mod intake;
mod manifests;
mod mirror;
mod noise;
mod redact;
mod wanted;

pub use diff::{FieldChange, diff};
pub use import::{ImportOptions, Summary, import};
pub use intake::Intake;
pub use mirror::{Mirrors, OUTSIDE_NAMESPACES};
pub use noise::NoiseSettings;
pub use redact::RedactionSettings;
pub use wanted::{Groups, WantedEvents, WantedKinds};
