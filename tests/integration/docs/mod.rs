//! The manual, held against the product.
//!
//! A block marked `graphql`, `console` or `sql` is run, and one marked `yaml` is loaded as a config file. Commands that
//! serve, deploy or destroy are marked `sh`, and only their flags are checked.

mod examples;
mod page;
mod questions;
mod reference;
mod terminal;
