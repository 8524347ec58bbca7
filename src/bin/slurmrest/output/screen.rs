//! The terminal, for output that is drawn again and again.

use std::io::{self, Write};

use anyhow::Result;
use unicode_width::UnicodeWidthStr;

pub(super) const BOLD: &str = "\x1b[1m";
pub(super) const PLAIN: &str = "\x1b[0m";
const TO_TOP: &str = "\x1b[H";
const CLEAR_REST_OF_ROW: &str = "\x1b[K";
const CLEAR_REST_OF_SCREEN: &str = "\x1b[J";

/// The size of the terminal that standard output goes to. No mode of it is changed, so nothing has
/// to be restored, however the command ends.
#[derive(Debug, Clone, Copy)]
pub struct Screen {
    pub width: usize,
    pub height: usize,
}

impl Screen {
    /// `None` for a pipe or a file.
    pub fn of_stdout() -> Option<Self> {
        let (width, height) = terminal_size::terminal_size_of(io::stdout())?;
        Some(Self {
            width: width.0.into(),
            height: height.0.into(),
        })
    }

    /// Whether `draw` can show the text without scrolling. The last row is the cursor's.
    pub fn has_room_for(self, text: &str) -> bool {
        let rows = |line| width_of(line).div_ceil(self.width).max(1);
        text.lines().map(rows).sum::<usize>() < self.height
    }

    /// Writes over what is there, since clearing the screen first would flicker.
    pub fn draw(self, text: &str) -> Result<()> {
        super::write(|out| {
            write!(out, "{TO_TOP}")?;
            for line in text.lines() {
                // In a full row, the cursor stays on the last character, which would be cleared.
                let is_full = !line.is_empty() && width_of(line).is_multiple_of(self.width);
                let end = if is_full { "" } else { CLEAR_REST_OF_ROW };
                writeln!(out, "{line}{end}")?;
            }
            write!(out, "{CLEAR_REST_OF_SCREEN}")
        })
    }
}

fn width_of(line: &str) -> usize {
    line.replace(BOLD, "").replace(PLAIN, "").width()
}
