use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc;

use serde_json::Value;
use tempfile::TempDir;

/// A user with an empty environment, and a data directory of their own.
pub struct User {
    pub data: TempDir,
}

/// A process that ends with the test.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

impl Running {
    pub fn lines(&mut self) -> impl Iterator<Item = String> + '_ {
        BufReader::new(self.0.stdout.as_mut().unwrap()).lines().map(Result::unwrap)
    }
}

impl User {
    pub fn new() -> Self {
        Self { data: TempDir::new().unwrap() }
    }

    pub fn with_server() -> (Self, Running) {
        let user = Self::new();
        let mut server = user.start("serve --listen 127.0.0.1:0");
        assert!(server.lines().any(|line| line.contains("admin key")));
        (user, server)
    }

    /// The arguments are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_waitpoint"));
        command.args(arguments.split(' ')).env_clear().env("WAITPOINT_DATA_DIR", self.data.path());
        command.env("AWS_EC2_METADATA_DISABLED", "true").env("WAITPOINT_LOG", "error");
        command
    }

    pub fn start(&self, arguments: &str) -> Running {
        Running(self.command(arguments).stdout(Stdio::piped()).spawn().unwrap())
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    pub fn exits(&self, code: i32, arguments: &str) -> Value {
        let output = self.run(arguments);
        assert_eq!(output.status.code(), Some(code), "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    pub fn json(&self, arguments: &str) -> Value {
        self.exits(0, arguments)
    }

    pub fn complaint(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert!(
            matches!(output.status.code(), Some(1 | 2)) && output.stdout.is_empty(),
            "{output:?}"
        );
        String::from_utf8(output.stderr).unwrap()
    }

    /// Repeats a list until it has something in it.
    pub fn first(&self, arguments: &str) -> Value {
        let look = |_| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            self.json(arguments).get(0).cloned()
        };
        (0..1500).find_map(look).expect("the list stayed empty")
    }
}

pub fn id(record: &Value) -> &str {
    record["id"].as_str().unwrap()
}

/// In place of a status: hang up without an answer.
pub const HANG_UP: u16 = 0;

/// Gives its answers in order, one for each connection.
pub struct Scripted {
    pub url: String,
    requests: mpsc::Receiver<String>,
}

impl Scripted {
    pub fn new(answers: &[(u16, &'static str)]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (answers, (heard, requests)) = (answers.to_vec(), mpsc::channel());
        std::thread::spawn(move || {
            for (status, body) in answers {
                let (mut stream, _) = listener.accept().unwrap();
                heard.send(read_request(&mut stream)).unwrap();
                if status != HANG_UP {
                    let head = format!("connection: close\r\ncontent-length: {}", body.len());
                    write!(stream, "HTTP/1.1 {status} X\r\n{head}\r\n\r\n{body}").unwrap();
                }
            }
        });
        Self { url, requests }
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.try_iter().collect()
    }
}

fn read_request(stream: impl Read) -> String {
    let (mut stream, mut request) = (BufReader::new(stream), String::new());
    while !request.ends_with("\r\n\r\n") {
        assert_ne!(stream.read_line(&mut request).unwrap(), 0);
    }
    let length = request.lines().find_map(|line| line.strip_prefix("content-length: "));
    let length = length.map_or(0, |length| length.parse().unwrap());
    stream.take(length).read_to_string(&mut request).unwrap();
    request
}
