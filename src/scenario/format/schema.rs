//! The scenario's JSON Schema.

use super::ScenarioFile;
use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

pub(crate) fn schema() -> Schema {
    let settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(allow_empty_sections));
    let mut schema = settings.into_generator().into_root_schema_for::<ScenarioFile>();
    // One path or bound may stand for a list of it.
    for key in ["manifests", "require"] {
        if let Some(Value::Array(types)) = schema.pointer_mut(&format!("/properties/{key}/type")) {
            types.push(json!("string"));
        }
    }
    schema
}

/// A section whose keys are all commented out is null, and is read as absent.
fn allow_empty_sections(schema: &mut Schema) {
    let is_section = matches!(schema.get("type").and_then(Value::as_str), Some("object" | "array"));
    if is_section && schema.get("required").is_none() && schema.get("prefixItems").is_none() {
        schema.insert("type".to_owned(), json!([schema.get("type"), "null"]));
    }
    // Defaults are described in words; these are only what an absent key decodes to.
    schema.remove("default");
}
