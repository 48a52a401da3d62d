//! Limits and rates that apply to every operation of some types.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{Operation, Pace, Rate, Stop, locked};

/// What shares one allowance, from the narrowest to the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    AccountRegion,
    Account,
    Region,
    Stack,
}

pub struct Rule {
    /// For telling users what they wait for.
    pub label: String,
    pub applies: Box<dyn Fn(&Ticket) -> bool + Send + Sync>,
    pub scope: Scope,
    pub limit: Option<u32>,
    pub per_second: Option<f64>,
}

/// What the rules need to know of an operation.
pub struct Ticket<'a> {
    pub kind: &'a str,
    pub writes: bool,
    pub account: &'a str,
    pub region: &'a str,
}

struct Allowance {
    permits: Option<Arc<Semaphore>>,
    pace: Option<Pace>,
}

/// The rule's position, the account and the region.
type Key = (usize, String, String);

#[derive(Default)]
pub struct Rules {
    rules: Vec<Rule>,
    allowances: Mutex<HashMap<Key, Arc<Allowance>>>,
}

/// Given back on drop.
pub struct Permits {
    _held: Vec<OwnedSemaphorePermit>,
}

impl Rules {
    pub fn new(mut rules: Vec<Rule>) -> Self {
        // Everyone takes permits in this one order, so no two operations can wait for each other. Narrow
        // ones come first, so that the backlog of a stuck account holds nothing that other accounts need.
        rules.sort_by_key(|rule| rule.scope);
        Self { rules, allowances: Mutex::default() }
    }

    pub async fn admit(&self, ticket: &Ticket<'_>, operation: &Operation) -> Result<Permits, Stop> {
        let matching = self.rules.iter().enumerate().filter(|(_, rule)| (rule.applies)(ticket));
        let allowances: Vec<_> = matching.map(|(position, rule)| (rule, self.allowance(position, ticket))).collect();
        let mut held = Vec::new();
        for (rule, allowance) in &allowances {
            if let Some(permits) = &allowance.permits {
                let reason = || format!("the limit of {}", rule.label);
                held.extend(operation.queue("rule", reason, permits.clone().acquire_owned()).await?);
            }
        }
        // Rates come last, or operations that got their tokens apart could start together.
        for (rule, allowance) in &allowances {
            if let Some(pace) = &allowance.pace {
                operation.queue("rule", || format!("the rate of {}", rule.label), pace.take()).await?;
            }
        }
        Ok(Permits { _held: held })
    }

    fn allowance(&self, position: usize, ticket: &Ticket) -> Arc<Allowance> {
        let rule = &self.rules[position];
        let (account, region) = match rule.scope {
            Scope::AccountRegion => (ticket.account, ticket.region),
            Scope::Account => (ticket.account, ""),
            Scope::Region => ("", ticket.region),
            Scope::Stack => ("", ""),
        };
        let new = || {
            let permits = rule.limit.map(|limit| Semaphore::new(limit as usize).into());
            Arc::new(Allowance { permits, pace: rule.per_second.map(|per_second| Pace::new(Rate::new(per_second, 1))) })
        };
        locked(&self.allowances).entry((position, account.into(), region.into())).or_insert_with(new).clone()
    }
}
