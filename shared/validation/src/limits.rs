//! Every limit on input, with its unit.

/// A request body, unless its route takes `LARGE_BODY_BYTES`.
pub const BODY_BYTES: usize = 64 * 1024;
/// Batches and third parties' webhooks.
pub const LARGE_BODY_BYTES: usize = 2 * 1024 * 1024;

pub const NAME_CHARS: usize = 128;
pub const KEY_CHARS: usize = 256;
pub const SUMMARY_CHARS: usize = 1024;
pub const SOURCE_CHARS: usize = 128;
pub const COMMENT_CHARS: usize = 1024;
pub const URL_CHARS: usize = 2048;
pub const SECRET_CHARS: usize = 512;

/// Measured without the white space between tokens. A wait keeps up to eleven events in one
/// DynamoDB item, which may not pass 400 KB.
pub const PAYLOAD_BYTES: usize = 16 * 1024;
pub const PAYLOAD_DEPTH: usize = 64;
/// An event's keys, summary and source together, as JSON. Only control characters, which take six
/// bytes each there, can pass it.
pub const EVENT_TEXT_BYTES: usize = 4 * (3 * KEY_CHARS + SUMMARY_CHARS + 2 * SOURCE_CHARS);
pub const BATCH_EVENTS: usize = 100;

pub const SOURCES: usize = 10;
pub const ACTIONS: usize = 10;
pub const HEADERS: usize = 20;
pub const RECIPIENTS: usize = 10;
pub const MAIL_ADDRESS_BYTES: usize = 254;
pub const APPROVERS: usize = 50;
pub const GLOBS: usize = 100;
pub const KEYS_PER_ACCOUNT: usize = 100;
pub const HOOK_SECRETS: usize = 2;
pub const STEPS: usize = 50;
pub const RETRIES: u64 = 100;
pub const RETRY_DELAY_SECONDS: u64 = 86_400;

/// Definitions that listen for one code and key. Each that matches is noted in the event, which must
/// fit in one item.
pub const LISTENERS_PER_CHANNEL: usize = 1000;

/// Actions in a row that may follow from one record.
pub const CHAIN_DEPTH: u32 = 32;
/// Of those, how many may go round a cycle. One that branches would make 2^32 records before it got too deep.
pub const RETURNS_PER_ROOT: u32 = 10_000;

/// A file for `apply`: room for thousands of definitions, and a quick end to a dump in the same folder.
pub const DEFINITIONS_FILE_BYTES: usize = 16 * 1024 * 1024;

/// Step Functions' and Lambda's own limits.
pub const TASK_TOKEN_CHARS: usize = 2048;
pub const CALLBACK_ID_CHARS: usize = 1024;
/// The callbacks that repeats of one create call may add, together.
pub const ADDED_CALLBACK_BYTES: usize = 48 * 1024;

/// Ten years, leap days included.
pub const TIMEOUT_SECONDS: u64 = 3653 * 86_400;
/// API Gateway gives up after 30 seconds.
pub const LONG_POLL_SECONDS: u64 = 25;

pub const PAGE_ITEMS: u64 = 200;
pub const PAGE_ITEMS_DEFAULT: u64 = 50;

pub const FILTER_DEPTH: usize = 32;
/// The summed weight of a filter's conditions. A plain path weighs 1.
pub const FILTER_WEIGHT: usize = 1024;
pub const PATH_CHARS: usize = 512;
/// Brackets and parentheses inside one another. The parser backtracks at each level.
pub const PATH_NESTING: usize = 6;
/// How many times over one path may visit a payload.
pub const PATH_WEIGHT: usize = 64;
/// A regular expression's characters once its counted repetitions are written out. A search may
/// take this many steps for each character of the text.
pub const REGEX_POSITIONS: usize = 2000;
pub const REGEX_CHARS: usize = 512;
pub const REGEX_COMPILED_BYTES: usize = 1024 * 1024;
/// What compiling all the regular expressions of one request may cost. A plain one costs about 1,000.
pub const REGEX_EFFORT: usize = 250_000;

pub const EXPRESSION_NESTING: usize = 8;
/// What a template may grow to once its expressions are filled in.
pub const RENDERED_BYTES: usize = 1024 * 1024;

/// A hostile body could otherwise be answered with a far larger list of complaints.
pub const ERRORS_REPORTED: usize = 100;

/// S3's limit on a key is this many bytes.
pub const FILE_PATH_CHARS: usize = 1024;
/// A local scan holds one open folder for each level.
pub const PROBE_DEPTH: u64 = 256;
pub const PROBE_MATCHES: u64 = 1_000_000;
pub const PROBE_ENTRIES: u64 = 1_000_000_000;
pub const PROBE_SECONDS: u64 = 86_400;
/// It holds two paths.
pub const PROBE_CURSOR_CHARS: usize = 40_000;

/// A Conductor workflow's input, and a task's input or output. A run keeps its input in its item.
pub const CONDUCTOR_DATA_BYTES: usize = 64 * 1024;
/// A Conductor workflow definition or event handler, which is stored in one item.
pub const CONDUCTOR_DEFINITION_BYTES: usize = 256 * 1024;
pub const CONDUCTOR_VERSIONS: usize = 1000;
pub const HANDLERS_PER_QUEUE: usize = 100;
/// A message that a handler takes from a queue, which its execution keeps.
pub const QUEUE_MESSAGE_BYTES: usize = 256 * 1024;
pub const CONDITION_CHARS: usize = 16 * 1024;
/// Why one step failed. A run may keep one for each of its steps.
pub const REASON_CHARS: usize = 300;
