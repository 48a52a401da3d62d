//! `ec2.getAmi`.

use aws_sdk_ec2::types::Image;
use awsmux_lifecycle::prelude::*;
use regex_lite::Regex;

use super::present;
use crate::filter::Filter;
use crate::{EC2, tags};

/// Filters that leave no room for a stranger's image.
const PINNING_FILTERS: &[&str] = &["image-id", "owner-alias", "owner-id"];

/// Finds one machine image.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct GetAmi {
    /// Whose images to search: account ids, `self`, `amazon` or `aws-marketplace`.
    owners: Vec<String>,
    /// Who must be allowed to launch it: account ids, `self` or `all`.
    executable_users: Vec<String>,
    /// Filters of DescribeImages, such as `name`, `architecture` or `tag:<key>`.
    filters: Vec<Filter>,
    /// A regular expression that must match within the name. It is applied to what the filters let through.
    name_regex: Option<String>,
    /// Take the newest if several match. Without this, several are an error.
    most_recent: bool,
    /// Search deprecated images too.
    include_deprecated: bool,
    /// Allow `mostRecent` without an owner, although anyone can publish an image under any name.
    allow_unsafe_filter: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ami {
    /// The image's id.
    id: String,
    /// The same as `id`.
    image_id: String,
    /// Its ARN.
    arn: String,
    /// Its name.
    name: String,
    /// Its description.
    description: Option<String>,
    /// The account that owns it.
    owner_id: String,
    /// Its owner's alias, such as `amazon`.
    image_owner_alias: Option<String>,
    /// When it was made, in RFC 3339.
    creation_date: String,
    /// When it is or was deprecated.
    deprecation_time: Option<String>,
    /// Only an `available` image can be launched.
    state: String,
    /// Whether every account may launch it.
    public: bool,
    /// Its processor, such as `x86_64` or `arm64`.
    architecture: String,
    /// `windows`, or absent.
    platform: Option<String>,
    /// The platform that it is billed as.
    platform_details: Option<String>,
    /// How it boots, such as `uefi`.
    boot_mode: Option<String>,
    /// `v2.0` if its instances require IMDSv2 by default.
    imds_support: Option<String>,
    /// Whether it supports the Elastic Network Adapter.
    ena_support: bool,
    /// `hvm` or `paravirtual`.
    virtualization_type: String,
    /// The root device, such as `/dev/xvda`.
    root_device_name: Option<String>,
    /// `ebs` or `instance-store`.
    root_device_type: String,
    /// The snapshot that fills the root volume.
    root_snapshot_id: Option<String>,
    /// Its tags.
    tags: Tags,
}

impl Ami {
    fn new(cx: &Cx, image: &Image) -> Self {
        let id = image.image_id().unwrap_or_default();
        let root = image.block_device_mappings().iter().find(|device| device.device_name == image.root_device_name);
        Self {
            id: id.into(),
            image_id: id.into(),
            arn: format!("arn:{}:ec2:{}::image/{id}", cx.partition(), cx.region()),
            name: string(image.name()).unwrap_or_default(),
            description: present(image.description()),
            owner_id: string(image.owner_id()).unwrap_or_default(),
            image_owner_alias: present(image.image_owner_alias()),
            creation_date: string(image.creation_date()).unwrap_or_default(),
            deprecation_time: present(image.deprecation_time()),
            state: string(image.state()).unwrap_or_default(),
            public: image.public.unwrap_or_default(),
            architecture: string(image.architecture()).unwrap_or_default(),
            platform: present(image.platform()).map(|platform| platform.to_lowercase()),
            platform_details: present(image.platform_details()),
            boot_mode: present(image.boot_mode()),
            imds_support: present(image.imds_support()),
            ena_support: image.ena_support.unwrap_or_default(),
            virtualization_type: string(image.virtualization_type()).unwrap_or_default(),
            root_device_name: present(image.root_device_name()),
            root_device_type: string(image.root_device_type()).unwrap_or_default(),
            root_snapshot_id: present(root.and_then(|root| root.ebs()?.snapshot_id())),
            tags: tags::from_sdk(image.tags()),
        }
    }
}

impl Function for GetAmi {
    const TOKEN: &str = "awsmux:ec2:getAmi";
    const TRAITS: Traits = Traits::REGIONAL
        .refusing(&[("tags", "filter on `tag:<key>` instead"), ("uefiData", "it selects nothing; leave it out")]);
    type Output = Ami;

    async fn invoke(&self, cx: &Cx) -> Result<Ami> {
        let pattern = Regex::new(self.name_regex.as_deref().unwrap_or_default())
            .map_err(|cause| Error::refused(format!("`nameRegex` is not a regular expression: {cause}")))?;
        let filters = &non_empty(self.filters.iter().map(Filter::to_sdk));
        let is_pinned = !self.owners.is_empty()
            || filters.iter().flatten().any(|filter| PINNING_FILTERS.contains(&filter.name().unwrap_or_default()));
        if self.most_recent && !is_pinned && !self.allow_unsafe_filter {
            return Err(Error::refused("`mostRecent` without `owners` would take a newer image that anyone publishes")
                .advise("Give `owners`, or set `allowUnsafeFilter`."));
        }
        let mut images = all_pages(|token| async move {
            let page = cx.call(&EC2, |ec2| {
                ec2.describe_images()
                    .set_owners(sdk_list(&self.owners))
                    .set_executable_users(sdk_list(&self.executable_users))
                    .set_filters(filters.clone())
                    .include_deprecated(self.include_deprecated)
                    .set_next_token(token.clone())
                    .send()
            });
            page.await.map(|page| (page.images, page.next_token))
        })
        .await?;
        images.retain(|image| pattern.is_match(image.name().unwrap_or_default()));
        // The id breaks a tie, so that every run takes the same image.
        match images.iter().max_by_key(|image| (image.creation_date(), image.image_id())) {
            None => {
                Err(Error::refused("no image matches").advise("Images belong to one region. Check it and the filters."))
            }
            Some(_) if images.len() > 1 && !self.most_recent => {
                Err(Error::refused(format!("{} images match", images.len()))
                    .advise("Add filters, or set `mostRecent`."))
            }
            Some(newest) => Ok(Ami::new(cx, newest)),
        }
    }
}
