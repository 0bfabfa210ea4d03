//! Serves one file on loopback, well or badly.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    thread,
};

/// Returns the base URL. `/whole` is the file, `/cut` breaks off half way, and `/short` is a
/// well-formed answer that holds only the start.
pub fn serve(file: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let (status, length, body) = match head.first().and_then(|request| request.split(' ').nth(1)) {
                Some("/whole") => ("200 OK", file.len(), &file[..]),
                Some("/cut") => ("200 OK", file.len(), &file[..file.len() / 2]),
                Some("/short") => ("200 OK", 1024, &file[..1024]),
                _ => ("404 Not Found", 0, &[][..]),
            };
            let head = format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
            let _ = stream.write_all(head.as_bytes()).and_then(|()| stream.write_all(body));
        }
    });
    url
}
