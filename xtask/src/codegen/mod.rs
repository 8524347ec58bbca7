#[derive(Debug, clap::Args)]
pub struct Codegen {}

impl Codegen {
    pub fn run(self) -> anyhow::Result<()> {
        anyhow::bail!("no shapes in {} yet", crate::root().display())
    }
}
