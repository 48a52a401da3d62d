//! The one awsmux provider that takes the place of many, and the settings that it inherits.

use awsmux_lifecycle::VERSION;
use awsmux_protocol::Object;
use serde_json::json;

use crate::export::Entry;
use crate::plan::{Fate, Plan};
use crate::value::setting;

const TOKEN: &str = "pulumi:providers:awsmux";
/// Any id will do, and a fixed one makes the output repeatable.
const ID: &str = "0a35a0c5-6d75-4f78-9c1e-6d6967726174";

/// The settings that mean the same to both providers, and that no handle can hold.
const SHARED: [&str; 14] = [
    "customCaBundle",
    "defaultTags",
    "endpoints",
    "forbiddenAccountIds",
    "httpProxy",
    "httpsProxy",
    "ignoreTags",
    "noProxy",
    "s3UsePathStyle",
    "sharedConfigFiles",
    "sharedCredentialsFiles",
    "stsRegion",
    "useDualstackEndpoint",
    "useFipsEndpoint",
];

pub struct Destination {
    /// A default provider, because the engine replaces a resource that moves to or from any other kind.
    /// `None` if nothing is migrated.
    pub entry: Option<Entry>,
    /// What the stack's configuration must set.
    pub advice: Vec<String>,
}

impl Destination {
    pub fn new(plan: &Plan) -> Self {
        let (mut inputs, mut advice) = inherited(plan);
        let is_default =
            |entry: &&Entry| entry.token() == TOKEN && entry.name().starts_with("default") && !entry.is("delete");
        let existing = plan.fates.iter().map(|(entry, _)| *entry).find(is_default);
        let own_credentials = ["profile", "accessKey", "assumeRoles", "assumeRoleWithWebIdentity"];
        if existing.is_some_and(|entry| own_credentials.iter().any(|name| setting(&entry.0["inputs"], name).is_some()))
            && plan.moves().next().is_some()
        {
            advice
                .push("Sessions start from the credentials in `awsmux:` settings, not from the environment's.".into());
        }
        let first = plan.fates.iter().find(|(_, fate)| matches!(fate, Fate::Migrated(_)));
        let entry = first.map(|(first, _)| {
            existing.cloned().unwrap_or_else(|| {
                // `refresh` and `destroy` configure the provider from these.
                inputs.insert("version".into(), VERSION.into());
                let urn = first.sibling_urn(TOKEN, &format!("default_{}", VERSION.replace(['.', '-', '+'], "_")));
                Entry(json!({"urn": urn, "custom": true, "id": ID, "type": TOKEN, "inputs": inputs, "outputs": inputs}))
            })
        });
        Self { entry, advice }
    }
}

/// The advice holds no values, since a proxy's address can hold a password.
fn inherited(plan: &Plan) -> (Object, Vec<String>) {
    let (mut inputs, mut advice, sources) = (Object::new(), Vec::new(), plan.used_sources());
    for name in SHARED {
        let values: Vec<_> = sources.iter().map(|source| setting(&source.entry.0["inputs"], name)).collect();
        let Some(value) = values.iter().flatten().next() else { continue };
        if values.iter().all(|other| other.as_ref() == Some(value)) {
            let as_text = Some(&sources[0].entry.0["inputs"][name]).filter(|stored| stored.is_string());
            inputs.insert(name.into(), as_text.unwrap_or(value).clone());
            advice.push(format!("Set `awsmux:{name}` to the old providers' `{name}`."));
            continue;
        }
        let remedy = match name {
            "defaultTags" => "Put what they do not share in each resource's `tags`, or those tags will be removed",
            "ignoreTags" => "Set `awsmux:ignoreTags` to cover them all, or those tags will be removed after a refresh",
            _ => "Choose one value for the stack",
        };
        advice.push(format!("The old providers' `{name}` differ or are secret. {remedy}."));
    }
    let needed = sources.iter().filter(|source| !source.is_overridden()).flat_map(|source| &source.access);
    let mut credentials = Object::new();
    for (name, entry) in needed.flat_map(|access| &access.credentials) {
        let keys = entry.keys().map(|key| format!("`{key}`")).collect::<Vec<_>>().join(", ");
        advice.push(format!("Add the entry {name:?} to `awsmux:credentials`, with that provider's {keys}."));
        credentials.insert(name.clone(), entry.clone().into());
    }
    inputs.extend((!credentials.is_empty()).then(|| ("credentials".to_owned(), credentials.into())));
    (inputs, advice)
}
