//! The words of scontrol and sacctmgr, which may be shortened and in any letter case.

/// Each word with the fewest letters that stand for it. Of those that fit, the first is meant.
pub type Keywords = &'static [(&'static str, usize)];

/// The keyword that was typed.
pub fn meant(keywords: Keywords, typed: &str) -> Option<&'static str> {
    let mut keywords = keywords.iter();
    let found = keywords.find(|&&(keyword, shortest)| stands_for(typed, keyword, shortest));
    found.map(|&(keyword, _)| keyword)
}

pub fn stands_for(typed: &str, keyword: &str, shortest: usize) -> bool {
    let start = keyword.get(..typed.len());
    typed.len() >= shortest && start.is_some_and(|start| start.eq_ignore_ascii_case(typed))
}
