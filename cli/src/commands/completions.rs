//! `waitpoint completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::exit::Exit;
use crate::output;

const HELP: &str = "\
Examples:
  waitpoint completions bash > ~/.local/share/bash-completion/completions/waitpoint
  waitpoint completions zsh > \"${fpath[1]}/_waitpoint\"
  waitpoint completions fish > ~/.config/fish/completions/waitpoint.fish";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Options {
    shell: Shell,
}

impl Options {
    pub fn run(self) -> Result<Exit> {
        // The generator panics if it cannot write, so it does not get the pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::Cli::command(), "waitpoint", &mut script);
        output::line(String::from_utf8(script)?.trim_end())?;
        Ok(Exit::Success)
    }
}
