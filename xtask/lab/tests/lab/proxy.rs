use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use anyhow::Result;
use lab::Proxy;

#[test]
fn a_stall_holds_data_back_and_a_cut_closes() -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let proxy = Proxy::start(listener.local_addr()?.port())?;
    let mut client = TcpStream::connect(("127.0.0.1", proxy.port()))?;
    let (mut server, mut byte) = (listener.accept()?.0, [0]);

    proxy.stall();
    client.write_all(b"a")?;
    server.set_read_timeout(Some(Duration::from_millis(100)))?;
    assert!(server.read(&mut byte).is_err());

    proxy.restore();
    server.set_read_timeout(None)?;
    server.read_exact(&mut byte)?;
    assert_eq!(&byte, b"a");

    proxy.cut();
    assert_eq!(client.read(&mut byte)?, 0);
    assert_eq!(TcpStream::connect(("127.0.0.1", proxy.port()))?.read(&mut byte)?, 0);
    Ok(())
}
