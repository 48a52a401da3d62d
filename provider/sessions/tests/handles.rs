//! Handles survive printing and parsing, and nothing else is taken for one.

use awsmux_sessions::{Base, Handle, HandleError, Hop, HopTarget, Partition, RoleOptions, SessionRef};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use proptest::{collection, option};

const ACCOUNT: &str = "012345678901";
const TEXT: &str = "[a-z,=%@ é\"\n]{0,6}";
/// Close enough to the grammar to get past its first checks.
const NEAR_HANDLE: &str = "(awsmux1:aws:012345678901|arn:aws:iam::012345678901:role/)\
    (,(profile|role|account|region|tag|seconds|policy|transitive)=(012345678901|eu-west-1|900|[%=:/]|%[0-9A-F]{2}|\\PC){0,3}){0,4}";

fn any_hop() -> impl Strategy<Value = Hop> {
    let role =
        "(team/)?[a-z+=,.@-]{1,8}".prop_map(|name| HopTarget::Role(format!("arn:aws:iam::{ACCOUNT}:role/{name}")));
    let target = prop_oneof![role, Just(HopTarget::Account(ACCOUNT.into()))];
    let texts = collection::vec(option::of(TEXT), 6);
    let set = || collection::btree_set(TEXT, 0..3);
    (target, texts, option::of(900..43_200u32), collection::btree_map(TEXT, TEXT, 0..3), set(), set()).prop_map(
        |(target, mut texts, duration_seconds, tags, transitive_tag_keys, policy_arns)| {
            let mut text = || texts.pop().flatten();
            let options = RoleOptions {
                external_id: text(),
                external_id_from: text(),
                session_name: text(),
                source_identity: text(),
                policy: text(),
                token_file: text(),
                duration_seconds,
                tags,
                transitive_tag_keys,
                policy_arns,
            };
            Hop { target, options }
        },
    )
}

fn any_handle() -> impl Strategy<Value = Handle> {
    let base = prop_oneof![Just(Base::Provider), TEXT.prop_map(Base::Profile), TEXT.prop_map(Base::Credentials)];
    (base, collection::vec(any_hop(), 0..4), option::of("eu-west-[1-3]")).prop_map(|(base, hops, region)| Handle {
        base,
        hops,
        region,
        ..Handle::of_provider(Partition::default(), ACCOUNT)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_handle_survives_printing_and_needs_no_shell_quotes(handle in any_handle()) {
        let text = handle.to_string();
        prop_assert!(text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/@+,=%".contains(c)));
        prop_assert_eq!(text.parse(), Ok(handle));
    }

    #[test]
    fn a_damaged_handle_never_names_another_account(handle in any_handle(), cut in any::<prop::sample::Index>(), noise in TEXT) {
        let text = handle.to_string();
        if let Ok(parsed) = format!("{}{noise}", &text[..cut.index(text.len())]).parse::<Handle>() {
            prop_assert_eq!(parsed.account, ACCOUNT);
        }
    }

    #[test]
    fn whatever_parses_prints_as_the_same_handle(text in NEAR_HANDLE) {
        if let Ok(SessionRef::Handle(handle)) = text.parse() {
            prop_assert_eq!(handle.to_string().parse(), Ok(handle));
        }
    }
}

#[test]
fn the_stored_form_does_not_change() {
    let text = "awsmux1:aws:222222222222,profile=dev,role=arn:aws:iam::111111111111:role/Hub,seconds=900,tag=team=a%20b,\
                account=222222222222,externalIdFrom=vendor,region=eu-west-1";
    assert_eq!(text.parse::<Handle>().map(|handle| handle.to_string()), Ok(text.into()));
}

#[test]
fn account_ids_are_read_as_people_copy_them() {
    for text in ["012345678901", " 012345678901\n", "0123-4567-8901"] {
        assert_eq!(text.parse(), Ok(SessionRef::Account(ACCOUNT.into())));
    }
    assert_eq!("12345678901".parse::<SessionRef>(), Err(HandleError::AccountId));
}

#[test]
fn a_handle_that_leads_elsewhere_or_is_too_new_is_refused() {
    assert!(matches!("awsmux1:aws:111111111111,account=222222222222".parse::<Handle>(), Err(HandleError::Damaged(_))));
    assert_eq!("awsmux2:whatever".parse::<Handle>(), Err(HandleError::Version));
}
