//! The programs that only read, with the flags under which they do.
//!
//! Every word that starts with a dash is checked as a flag, also where it could be a value or follows
//! `--`: a wrong guess about which is which must not let one through.

use std::sync::LazyLock;

use regex::Regex;

/// A program's name; its short flags; those that take the rest of the word as a value; its long flags.
type Flags = (&'static str, &'static str, &'static str, &'static str);

const PROGRAMS: [Flags; 25] = [
    ("basename", "a", "s", ""),
    ("cat", "AbeEnstTv", "", "number show-all"),
    ("cd", "", "", ""),
    ("cut", "s", "bcdf", "delimiter fields characters"),
    ("diff", "abBciNqrsuwy", "CUx", "brief recursive unified exclude"),
    ("dirname", "", "", ""),
    ("du", "achkms", "d", "max-depth"),
    ("egrep", GREP_SHORT, GREP_VALUED, GREP_LONG),
    ("file", "bi", "", "mime mime-type"),
    ("grep", GREP_SHORT, GREP_VALUED, GREP_LONG),
    ("head", "qv", "cn", "lines bytes"),
    ("jq", "cejMnrsS", "", "arg raw-output compact-output"),
    (
        "ls",
        "aAcCdFghiklLnoprRsStuU",
        "",
        "all almost-all color human-readable recursive reverse sort",
    ),
    ("nl", "", "bnsvw", ""),
    ("pwd", "LP", "", ""),
    ("realpath", "ems", "", "relative-to"),
    (
        "rg",
        "acFhHiIlLnNopPqsSuUvwx",
        "ABCdegmMtT",
        "after-context before-context case-sensitive color column context count count-matches files files-with-matches \
         files-without-match fixed-strings follow glob heading hidden iglob ignore-case invert-match json line-number \
         max-columns max-count max-depth multiline multiline-dotall no-filename no-heading no-ignore no-line-number \
         no-messages only-matching pcre2 regexp smart-case sort stats type type-not vimgrep with-filename word-regexp",
    ),
    ("sort", "bdfghnrsuV", "kt", "key numeric-sort reverse unique"),
    ("stat", "L", "cf", "format"),
    ("tail", "qv", "cn", "lines bytes"),
    ("tr", "cds", "", ""),
    ("tree", "adfFi", "", "dirsfirst gitignore noreport"),
    ("true", "", "", ""),
    ("wc", "clLmw", "", "bytes chars lines words"),
    ("which", "a", "", ""),
];
const GREP_SHORT: &str = "abcEFGhHiIlLnoPqrRsvwx";
const GREP_VALUED: &str = "ABCem";
const GREP_LONG: &str = "after-context before-context color context count exclude exclude-dir extended-regexp \
    files-with-matches fixed-strings ignore-case include invert-match line-number max-count only-matching recursive word-regexp";

const GIT_READS: &str =
    "blame cat-file diff grep log ls-files ls-tree merge-base rev-list rev-parse show status";
const GIT: Flags = (
    "git",
    "abcEFhilMpqrstvwz",
    "ABCeGLnSUu",
    "abbrev-commit abbrev-ref after all ancestry-path author before branch branches cached check color count date decorate \
     diff-filter exclude-standard first-parent follow format git-common-dir git-dir graph grep ignored is-ancestor \
     is-inside-work-tree left-right line-number max-count merges name-only name-status no-color no-ext-diff no-index no-merges \
     no-patch numstat oneline others patch porcelain pretty remotes reverse short shortstat show-toplevel since source staged \
     stat summary tags unified until untracked-files verify word-diff",
);
const FIND: &str = "-a -and -depth -empty -iname -ipath -iregex -L -ls -maxdepth -mindepth -mmin -mtime -name -newer -not \
    -o -or -path -perm -print -print0 -printf -prune -regex -size -type";
const JQ_LOOPS: &str = "def import include range recurse repeat until while";

/// Prints by line number or between patterns, and nothing else.
static SED_PRINTS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let address = r"(?:[0-9]+|\$|/[^/\\\[\n]+/)";
    Regex::new(&format!(r"^(?:{address}(?:,(?:{address}|\+[0-9]+))?p(?:; ?|$))+$")).ok()
});

pub(super) fn only_reads(words: &[String]) -> bool {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let is_flag = |word: &&str| word.starts_with('-');
    if words.iter().any(|word| is_no_file(word)) {
        return false;
    }
    match words[..] {
        ["echo", ..] => true,
        ["git", ref rest @ ..] => git_only_reads(rest),
        ["sed", "-n", script, ref files @ ..] => {
            SED_PRINTS.as_ref().is_some_and(|prints| prints.is_match(script))
                && !files.iter().any(is_flag)
        }
        ["find", ref rest @ ..] => rest.iter().all(|word| {
            !is_flag(word)
                || is_listed(FIND, word)
                || word[1..].starts_with(|c: char| c.is_ascii_digit())
        }),
        // Its second operand is where it writes.
        ["uniq", ref rest @ ..] => rest.iter().all(|word| is_listed("-c -d -i -u", word)),
        // Its language can loop for ever, and load modules.
        ["jq", ref rest @ ..]
            if rest
                .iter()
                .flat_map(|word| word.split(|c: char| !c.is_alphanumeric() && c != '.'))
                .any(|name| is_listed(JQ_LOOPS, name)) =>
        {
            false
        }
        // An old spelling of `-f` is `+1f`.
        ["tail", ref rest @ ..]
            if rest.iter().any(|word| word.starts_with('+') && word.parse::<u64>().is_err()) =>
        {
            false
        }
        // Its flags take their value from the next word, so a cluster can hold more of them.
        ["tree", ref rest @ ..] => {
            let others: Vec<&str> =
                rest.iter().copied().filter(|word| !is_listed("-L -I -P", word)).collect();
            PROGRAMS.iter().any(|flags| flags.0 == "tree" && allows(flags, &others))
        }
        [program, ref rest @ ..] => {
            PROGRAMS.iter().any(|flags| flags.0 == program && allows(flags, rest))
        }
        [] => false,
    }
}

/// Devices and the kernel's files may never end.
fn is_no_file(word: &str) -> bool {
    let mut parts = word.split('/').filter(|part| !["", ".", ".."].contains(part));
    let from_root = word.starts_with('/') || word.starts_with("../");
    from_root
        && word != "/dev/null"
        && parts.next().is_some_and(|first| ["dev", "proc"].contains(&first))
}

fn git_only_reads(mut words: &[&str]) -> bool {
    while let ["--no-pager", rest @ ..] | ["-C", _, rest @ ..] = words {
        words = rest;
    }
    match words {
        // With a name, it makes a branch.
        ["branch", rest @ ..] => {
            rest.iter().all(|word| is_listed("--show-current --list --all -a -r -v -vv", word))
        }
        // A format with %G runs gpg, and grep's -O a pager, which can hide behind a flag that takes no value there.
        [command, rest @ ..] => {
            let runs = |word: &&str| {
                ["%G", "%+G", "%-G", "% G"].iter().any(|signature| word.contains(signature))
                    || (*command == "grep" && word.starts_with('-') && word.contains('O'))
            };
            is_listed(GIT_READS, command) && allows(&GIT, rest) && !rest.iter().any(runs)
        }
        [] => false,
    }
}

fn allows((_, short, valued, long): &Flags, words: &[&str]) -> bool {
    words.iter().all(|word| match (word.strip_prefix("--"), word.strip_prefix('-')) {
        (Some(name), _) => {
            name.is_empty() || is_listed(long, name.split('=').next().unwrap_or_default())
        }
        (_, Some(cluster)) => cluster
            .chars()
            .take_while(|flag| !valued.contains(*flag))
            .all(|flag| short.contains(flag) || flag.is_ascii_digit()),
        _ => true,
    })
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}
