//! Which objects a lifecycle rule applies to.
//!
//! S3 wants one condition bare and several inside `And`. Users may write either in both ways.

use aws_sdk_s3::types as sdk;
use awsmux_lifecycle::prelude::*;

use crate::s3::tags;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BucketLifecycleConfigurationRuleFilter")]
pub struct Filter {
    /// Several conditions that must all hold.
    and: Option<Conditions>,
    /// Objects that have this tag.
    tag: Option<Tag>,
    #[serde(flatten)]
    bounds: Bounds,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BucketLifecycleConfigurationRuleFilterTag")]
struct Tag {
    /// The tag's key.
    key: String,
    /// The tag's value.
    value: String,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BucketLifecycleConfigurationRuleFilterAnd")]
pub struct Conditions {
    /// Objects that have all these tags.
    #[serde(default)]
    pub tags: Tags,
    #[serde(flatten)]
    bounds: Bounds,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Bounds {
    /// Objects whose key starts with this.
    prefix: Option<String>,
    /// Objects of more than this many bytes.
    #[schemars(range(min = 0))]
    object_size_greater_than: Option<i64>,
    /// Objects of fewer than this many bytes.
    #[schemars(range(min = 1))]
    object_size_less_than: Option<i64>,
}

impl Bounds {
    fn count(&self) -> usize {
        let sizes = self.object_size_greater_than.iter().chain(&self.object_size_less_than);
        sizes.count() + usize::from(sdk_value::<&str>(&self.prefix).is_some())
    }
}

impl Filter {
    fn bare(&self) -> Conditions {
        let tags = self.tag.iter().map(|tag| (tag.key.clone(), tag.value.clone())).collect();
        Conditions { tags, bounds: self.bounds.clone() }
    }

    pub fn conditions(&self) -> Conditions {
        self.and.clone().filter(|and| and.count() > 0).unwrap_or_else(|| self.bare())
    }

    pub fn fault(&self) -> Option<&'static str> {
        if self.and.as_ref().is_some_and(|and| and.count() > 0) && self.bare().count() > 0 {
            return Some("has conditions both inside and beside `and`; put them all inside");
        }
        let Bounds { object_size_greater_than: above, object_size_less_than: below, .. } = self.conditions().bounds;
        (above? >= below?).then_some("`objectSizeGreaterThan` must be less than `objectSizeLessThan`")
    }
}

impl Conditions {
    fn count(&self) -> usize {
        self.tags.len() + self.bounds.count()
    }

    /// The form that S3 takes and reports.
    pub fn into_filter(mut self) -> Option<Filter> {
        match self.count() {
            0 => None,
            1 => {
                let tag = self.tags.pop_first().map(|(key, value)| Tag { key, value });
                Some(Filter { and: None, tag, bounds: self.bounds })
            }
            _ => Some(Filter { and: Some(self), ..Filter::default() }),
        }
    }

    pub fn into_sdk(self) -> Result<sdk::LifecycleRuleFilter> {
        let (count, mut tags, bounds) = (self.count(), tags::to_sdk(&self.tags)?, self.bounds);
        let (filter, prefix) = (sdk::LifecycleRuleFilter::builder(), sdk_value(&bounds.prefix));
        let filter = match count {
            0 => filter.prefix(""),
            1 => filter
                .set_prefix(prefix)
                .set_tag(tags.pop())
                .set_object_size_greater_than(bounds.object_size_greater_than)
                .set_object_size_less_than(bounds.object_size_less_than),
            _ => {
                let all = sdk::LifecycleRuleAndOperator::builder()
                    .set_prefix(prefix)
                    .set_tags(non_empty(tags))
                    .set_object_size_greater_than(bounds.object_size_greater_than)
                    .set_object_size_less_than(bounds.object_size_less_than);
                filter.and(all.build())
            }
        };
        Ok(filter.build())
    }

    pub fn found(filter: sdk::LifecycleRuleFilter) -> Self {
        let (tags, prefix, object_size_greater_than, object_size_less_than) = match filter.and {
            Some(all) => {
                (all.tags.unwrap_or_default(), all.prefix, all.object_size_greater_than, all.object_size_less_than)
            }
            None => (
                Vec::from_iter(filter.tag),
                filter.prefix,
                filter.object_size_greater_than,
                filter.object_size_less_than,
            ),
        };
        Self { tags: tags::from_sdk(tags), bounds: Bounds { prefix, object_size_greater_than, object_size_less_than } }
    }
}
