//! Remembers which AWS objects this run has claimed, so that no Delete removes one of them.
//!
//! The engine may ask to delete the very object that it has just created, imported or kept under
//! another name. The guard sees only this process.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use awsmux_protocol::Urn;
use awsmux_scheduler::{KeyedLocks, locked};
use sha2::{Digest, Sha256};

use crate::place::Target;
use crate::{Handler, ObjectName};

/// One AWS object. A digest, because a large rollout claims tens of thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ObjectKey([u8; 16]);

impl ObjectKey {
    pub(crate) fn of(handler: &dyn Handler, target: &Target, id: &str) -> Self {
        let ObjectName { token, id, global } = handler.object_name(id);
        Self::digest([token, target.partition.name(), &target.account, if global { "" } else { &target.region }, &id])
    }

    /// For what no handler manages as one object.
    pub(crate) fn new(token: &str, target: &Target, id: &str) -> Self {
        Self::digest([token, target.partition.name(), &target.account, &target.region, id])
    }

    fn digest(parts: [&str; 5]) -> Self {
        let digest = Sha256::digest(parts.join("\n"));
        Self(std::array::from_fn(|at| digest[at]))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Claim {
    /// Created, updated or imported: no URN may delete it, not even its own.
    Written,
    /// Kept by a Diff. Its own URN may delete it only to replace it, as `replaceOnChanges` does.
    Kept,
    /// Found to be someone else's and counted on, so that deleting it is an error.
    ReliedOn,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    Delete,
    Leave(String),
    Refuse(String),
}

#[derive(Default)]
pub(crate) struct Guard {
    /// Held from looking at an object until it is claimed, and from a verdict until it is deleted.
    pub locks: KeyedLocks<ObjectKey>,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    claims: HashMap<ObjectKey, Vec<(Claim, Arc<Urn>)>>,
    /// A Diff that no Check precedes is a probe or part of a refresh.
    checked: HashSet<Arc<Urn>>,
    /// A Read with no state is an import if a Check follows, and a `get` if none does.
    looked_up: HashMap<Arc<Urn>, ObjectKey>,
    imported: HashSet<Arc<Urn>>,
    has_written: HashSet<Arc<Urn>>,
    replacing: HashSet<Arc<Urn>>,
    half_made: HashSet<Arc<Urn>>,
    unsettled: HashSet<ObjectKey>,
}

impl Memory {
    fn claim(&mut self, object: ObjectKey, claim: Claim, urn: &Arc<Urn>) {
        if claim == Claim::Written {
            self.has_written.insert(urn.clone());
        }
        let claims = self.claims.entry(object).or_default();
        if !claims.iter().any(|(known, by)| *known == claim && by == urn) {
            claims.reserve_exact(1);
            claims.push((claim, urn.clone()));
        }
    }
}

impl Guard {
    pub(crate) fn claim(&self, object: ObjectKey, claim: Claim, urn: &Arc<Urn>) {
        locked(&self.memory).claim(object, claim, urn);
    }

    pub(crate) fn note_look_up(&self, urn: &Arc<Urn>, object: ObjectKey) {
        locked(&self.memory).looked_up.insert(urn.clone(), object);
    }

    pub(crate) fn note_check(&self, urn: &Arc<Urn>) {
        let mut memory = locked(&self.memory);
        memory.checked.insert(urn.clone());
        if let Some(object) = memory.looked_up.remove(urn) {
            memory.claim(object, Claim::Written, urn);
            memory.imported.insert(urn.clone());
        }
    }

    /// Whether a Check came before this Diff.
    pub(crate) fn take_check(&self, urn: &Urn) -> bool {
        locked(&self.memory).checked.remove(urn)
    }

    pub(crate) fn is_importing(&self, urn: &Urn) -> bool {
        locked(&self.memory).imported.contains(urn)
    }

    /// A successor in the same account and region will follow this URN's Delete.
    pub(crate) fn note_replacing(&self, urn: &Arc<Urn>) {
        locked(&self.memory).replacing.insert(urn.clone());
    }

    pub(crate) fn is_replacing(&self, urn: &Urn) -> bool {
        locked(&self.memory).replacing.contains(urn)
    }

    /// In a Delete: whether the engine means to create this URN's successor afterwards. It checks the inputs again
    /// before any replacement, also one that no Diff asked for.
    pub(crate) fn awaits_successor(&self, urn: &Urn) -> bool {
        let memory = locked(&self.memory);
        memory.checked.contains(urn) && !memory.has_written.contains(urn)
    }

    pub(crate) fn note_half_made(&self, urn: &Arc<Urn>) {
        locked(&self.memory).half_made.insert(urn.clone());
    }

    /// Resources of this type in this target have to be applied again, whatever their state says.
    pub(crate) fn unsettle(&self, token: &str, target: &Target) {
        locked(&self.memory).unsettled.insert(ObjectKey::new(token, target, ""));
    }

    pub(crate) fn is_unsettled(&self, token: &str, target: &Target) -> bool {
        locked(&self.memory).unsettled.contains(&ObjectKey::new(token, target, ""))
    }

    pub(crate) fn verdict(&self, object: ObjectKey, urn: &Urn) -> Verdict {
        let memory = locked(&self.memory);
        let claims = memory.claims.get(&object).map_or(&[][..], Vec::as_slice);
        // The engine checks again before it replaces what a Diff kept. Without that, a Delete under the
        // same URN is for the leftover of an earlier, interrupted replacement.
        let is_released = |by: &Urn| by == urn && memory.checked.contains(urn);
        let holds = |wanted| {
            claims.iter().find(|(claim, by)| {
                *claim == wanted
                    && match claim {
                        Claim::Written => true,
                        Claim::Kept => !is_released(by),
                        Claim::ReliedOn => **by != *urn,
                    }
            })
        };
        if let Some((_, by)) = holds(Claim::Written).or_else(|| holds(Claim::Kept)) {
            Verdict::Leave(format!("left in place, because the resource {:?} manages it now", by.name()))
        } else if let Some((_, by)) = holds(Claim::ReliedOn) {
            Verdict::Refuse(format!(
                "not deleted, because the resource {:?} found it already there and counts on it. Hand it over with \
                 `aliases`, an import or `existing: adopt`; or delete it in a run without that resource",
                by.name()
            ))
        } else if memory.half_made.contains(urn) {
            Verdict::Refuse("not deleted, because its replacement is not finished. The next `pulumi up` goes on".into())
        } else {
            Verdict::Delete
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn urn(name: &str) -> Arc<Urn> {
        Arc::new(Urn::new(format!("urn:pulumi:s::p::t::{name}")))
    }

    fn object(region: &str) -> ObjectKey {
        ObjectKey::new("t", &Target { partition: Default::default(), account: "1".into(), region: region.into() }, "id")
    }

    #[test]
    fn a_kept_object_goes_only_when_its_own_urn_is_being_replaced() {
        let guard = Guard::default();
        guard.claim(object("a"), Claim::Kept, &urn("new"));
        assert!(matches!(guard.verdict(object("a"), &urn("old")), Verdict::Leave(_)));
        assert!(matches!(guard.verdict(object("a"), &urn("new")), Verdict::Leave(_)));
        guard.note_check(&urn("new"));
        assert!(matches!(guard.verdict(object("a"), &urn("old")), Verdict::Leave(_)));
        assert_eq!(guard.verdict(object("a"), &urn("new")), Verdict::Delete);
        assert_eq!(guard.verdict(object("b"), &urn("old")), Verdict::Delete);
    }

    #[test]
    fn a_look_up_claims_only_once_a_check_shows_it_to_be_an_import() {
        let guard = Guard::default();
        guard.note_look_up(&urn("r"), object("a"));
        assert_eq!(guard.verdict(object("a"), &urn("r")), Verdict::Delete);
        guard.note_check(&urn("r"));
        assert!(matches!(guard.verdict(object("a"), &urn("r")), Verdict::Leave(_)));
    }
}
