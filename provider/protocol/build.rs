//! Compiles the gRPC stubs from Pulumi's descriptors, which needs no `protoc`.

use prost::Message;

const DESCRIPTORS: &str = "descriptors/pulumi.binpb";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed={DESCRIPTORS}");
    let files = prost_types::FileDescriptorSet::decode(&*std::fs::read(DESCRIPTORS)?)?;
    tonic_prost_build::configure().generate_default_stubs(true).compile_fds(files)?;
    Ok(())
}
