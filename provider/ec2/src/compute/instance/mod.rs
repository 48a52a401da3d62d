//! `ec2.Instance`.

mod disks;
mod inputs;
mod launch;
pub mod power;
mod profile;
mod read;
mod update;

use awsmux_lifecycle::prelude::*;
pub use inputs::{Instance, check_address};

impl Resource for Instance {
    const TOKEN: &str = "awsmux:ec2:Instance";
    const TRAITS: Traits = Traits::REGIONAL.timing_out_after(20).refusing(inputs::LEFT_OUT);
    type Outputs = read::Outputs;

    fn validate(&self, problems: &mut Problems) {
        self.check(problems);
    }

    fn normalize(&mut self) {
        self.normalize_disks();
    }

    fn replaced_by(&self, old: &Self) -> Vec<&'static str> {
        let has_new_data = self.user_data_replace_on_change && self.user_data_bytes() != old.user_data_bytes();
        // An import cannot always tell how it was launched, and not knowing is no reason to replace.
        let addresses = self.associate_public_ip_address.zip(old.associate_public_ip_address);
        let causes = [
            ("userData", has_new_data),
            ("userDataBase64", has_new_data),
            ("associatePublicIpAddress", addresses.is_some_and(|(new, old)| new != old)),
            ("rootBlockDevice", self.needs_new_root(old)),
            ("ebsBlockDevices", self.needs_new_devices(old)),
        ];
        causes.into_iter().filter(|(_, applies)| *applies).map(|(property, _)| property).collect()
    }

    /// Two instances cannot have one address in one subnet.
    fn collides_with(&self, old: &Self) -> bool {
        let same_subnet = self.subnet_id.is_none() || self.subnet_id == old.subnet_id;
        same_subnet && self.private_ip.is_some() && self.private_ip == old.private_ip
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        self.launch(cx).await
    }

    async fn read(cx: &Cx, id: &str, stored: Option<&Self>) -> Result<Found<Self>> {
        Self::describe(cx, id, stored).await
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        self.change(cx, id, old).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        if self.force_destroy && power::find(cx, id).await?.is_some_and(|found| !power::is_ended(&found)) {
            update::lift_protections(cx, id).await?;
        }
        power::terminate(cx, id).await.advise_on(&["OperationNotPermitted"], || {
            "Turn `disableApiTermination` and `disableApiStop` off, or `forceDestroy` on, in a run before this one."
                .into()
        })
    }
}
