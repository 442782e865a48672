//! An error in what the user gave: the cause, its place if it has one, and the next step.

use std::fmt;

/// Bad usage or configuration.
#[derive(Clone, Debug)]
pub struct Problem {
    message: String,
    help: String,
    place: Option<Box<Place>>,
    is_of_missing_program: bool,
}

/// A stretch of one line of a file. Lines and columns count from 1.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub(crate) file: String,
    pub(crate) line: usize,
    pub(crate) column: usize,
    pub(crate) width: usize,
    pub(crate) text: String,
}

/// A longer line is named and not shown.
const LONGEST_SHOWN_LINE: usize = 200;

impl Problem {
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), help: help.into(), place: None, is_of_missing_program: false }
    }

    /// Marks it as caused by a program that this machine lacks, and not by what the user wrote.
    pub fn of_missing_program(self) -> Self {
        Self { is_of_missing_program: true, ..self }
    }

    pub fn is_of_missing_program(&self) -> bool {
        self.is_of_missing_program
    }

    pub fn message(&self) -> &str {
        &self.message
    }

    pub fn help(&self) -> &str {
        &self.help
    }

    /// The file, line and column of the cause.
    pub fn place(&self) -> Option<(&str, usize, usize)> {
        self.place.as_ref().map(|place| (place.file.as_str(), place.line, place.column))
    }

    pub(crate) fn at(self, place: Place) -> Self {
        Self { place: Some(Box::new(place)), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", printable(&self.message))?;
        if let Some(place) = &self.place {
            let margin = " ".repeat(place.line.to_string().len());
            writeln!(f, "{margin}--> {}:{}:{}", place.file, place.line, place.column)?;
            if place.text.chars().count() <= LONGEST_SHOWN_LINE {
                writeln!(f, "{} | {}", place.line, printable(&place.text))?;
                writeln!(f, "{margin} | {}{}", " ".repeat(place.column - 1), "^".repeat(place.width.max(1)))?;
            }
        }
        write!(f, "help: {}", printable(&self.help))
    }
}

impl std::error::Error for Problem {}

/// Keeps the columns of a line and takes the effect out of its control characters.
fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect()
}
