//! Lets the host's loopback reach a confined server. Nothing can be opened the other way.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;
use std::thread;

use rustix::net::{Shutdown, shutdown};

use crate::platform::at_socket;

/// Programs trust what listens below this.
const LOWEST_PORT: u16 = 1024;
const MAX_PORTS: usize = 32;

/// In `/proc/net/tcp`, the state of a socket that listens.
const LISTENS: &str = "0A";

/// The ports of this network, with spaces between.
pub(super) fn listened_on() -> String {
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"]
        .map(|path| std::fs::read_to_string(path).unwrap_or_default());
    let port = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, address, _, LISTENS, ..] => u16::from_str_radix(address.rsplit(':').next()?, 16).ok(),
        _ => None,
    };
    let ports: BTreeSet<u16> = tables
        .iter()
        .flat_map(|table| table.lines())
        .filter_map(port)
        .collect();
    ports.iter().map(|port| format!("{port} ")).collect()
}

/// On the host: listens on the ports of each line, where they are free.
pub(super) fn open_on_host(
    lines: impl Iterator<Item = String>,
    door: &Path,
    reserved: Option<u16>,
) {
    let mut open: HashMap<u16, Arc<TcpListener>> = HashMap::new();
    for line in lines.chain([String::new()]) {
        let ports = line.split_whitespace().filter_map(|port| port.parse().ok());
        let wanted: Vec<u16> = ports
            .filter(|port| *port >= LOWEST_PORT && Some(*port) != reserved)
            .take(MAX_PORTS)
            .collect();
        for (_, listener) in open.extract_if(|port, _| !wanted.contains(port)) {
            // This ends the thread that waits on it.
            let _ = shutdown(&*listener, Shutdown::Both);
        }
        for port in wanted {
            if let Ok(listener) = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map(Arc::new) {
                open.insert(port, listener.clone());
                let door = door.to_owned();
                thread::spawn(move || {
                    for outer in listener.incoming().map_while(Result::ok) {
                        let _ = send_in(outer, port, &door);
                    }
                });
            }
        }
    }
}

fn send_in(outer: TcpStream, port: u16, door: &Path) -> io::Result<()> {
    let mut inner = at_socket(door, UnixStream::connect)?;
    inner.write_all(&port.to_be_bytes())?;
    join(outer, inner)
}

/// In the holder: each connection starts with the port that it is for.
pub(super) fn let_in(door: &UnixListener) {
    let connect = |mut outer: UnixStream| {
        let mut port = [0; 2];
        outer.read_exact(&mut port)?;
        let port = u16::from_be_bytes(port);
        let server = TcpStream::connect((Ipv4Addr::LOCALHOST, port))
            .or_else(|_| TcpStream::connect((Ipv6Addr::LOCALHOST, port)))?;
        join(server, outer)
    };
    for outer in door.incoming().flatten() {
        thread::spawn(move || connect(outer));
    }
}

fn join(tcp: TcpStream, unix: UnixStream) -> io::Result<()> {
    tcp.set_nodelay(true)?;
    pour(tcp.try_clone()?, unix.try_clone()?);
    pour(unix, tcp);
    Ok(())
}

fn pour(mut from: impl Read + Send + 'static, mut to: impl Write + AsFd + Send + 'static) {
    thread::spawn(move || {
        let _ = io::copy(&mut from, &mut to);
        shutdown(&to, Shutdown::Write)
    });
}
