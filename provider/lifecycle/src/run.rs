//! The state of one run of the engine, from Configure on.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use awsmux_protocol::{Engine, Properties};
use awsmux_scheduler::{CancellationToken, Groups, Rules, SharedGroups};
use awsmux_sessions::{Overrides, Sessions};

use crate::config::{Config, Parsed};
use crate::context::Shelf;
use crate::guard::Guard;
use crate::secrets::Secrets;
use crate::{Error, Registry, Result};

pub(crate) struct Run {
    pub registry: Arc<Registry>,
    pub config: Config,
    pub sessions: Arc<Sessions>,
    pub engine: Engine,
    pub cancel: CancellationToken,
    /// `<urn>::<id>` of this provider, for a component's children. Old engines do not tell.
    pub own_reference: Option<String>,
    pub groups: Groups,
    pub shared_groups: SharedGroups,
    pub rules: Rules,
    /// How many requests have come.
    pub arrivals: AtomicU64,
    pub guard: Guard,
    pub shelf: Shelf,
    /// All secrets of the configuration, which no message may show.
    pub config_secrets: Secrets,
    /// Those of them that flow into resources.
    pub tag_secrets: Secrets,
}

impl Run {
    pub(crate) async fn new(
        registry: Arc<Registry>,
        args: Properties,
        engine: Engine,
        cancel: CancellationToken,
    ) -> Result<Self> {
        let parsed = Parsed::new(args, &registry);
        let config_secrets = Secrets::of([&parsed.properties]);
        let redacted = |message: String| Error::refused(config_secrets.redact(&message));
        if !parsed.problems.is_empty() {
            return Err(redacted(parsed.problems.lines().join("\n")));
        }
        let (config, settings) = parsed.decode()?;
        let sessions = Sessions::new(settings, Overrides::from_env()?, config.timeouts.attempt()).await;
        let sessions = sessions.map_err(|error| redacted(error.to_string()))?;
        let mut tags = parsed.properties;
        tags.secrets.retain(|path| path.root() == "defaultTags");
        Ok(Self {
            own_reference: None,
            groups: Groups::default(),
            shared_groups: SharedGroups::new(config.locks.store(&sessions)),
            rules: Rules::new(config.concurrency_rules.iter().enumerate().map(|(at, rule)| rule.to_rule(at)).collect()),
            arrivals: AtomicU64::default(),
            guard: Guard::default(),
            shelf: Shelf::default(),
            tag_secrets: Secrets::of([&tags]),
            registry,
            config,
            sessions,
            engine,
            cancel,
            config_secrets,
        })
    }
}
