#[derive(Debug, clap::Args)]
pub struct Spec {}

impl Spec {
    pub fn run(self) -> anyhow::Result<()> {
        anyhow::bail!("no shapes in {} yet", crate::root().display())
    }
}
