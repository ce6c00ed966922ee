//! A TCP proxy that plays a bad network.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use anyhow::Result;

/// Forwards one loopback port to another, until it is dropped.
pub struct Proxy {
    port: u16,
    link: Arc<Link>,
}

#[derive(Default)]
struct Link {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    fault: Option<Fault>,
    closed: bool,
    connections: HashMap<usize, [Arc<TcpStream>; 2]>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    Cut,
    Stall,
    Delay(Duration),
}

impl Proxy {
    pub fn start(target_port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let proxy = Self { port: listener.local_addr()?.port(), link: Arc::default() };
        let link = Arc::clone(&proxy.link);
        thread::spawn(move || {
            for (id, client) in listener.incoming().flatten().enumerate().take_while(|_| !link.state().closed) {
                let link = Arc::clone(&link);
                thread::spawn(move || link.carry(id, client, target_port));
            }
        });
        Ok(proxy)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Closes every connection, and each new one, until [`Self::restore`].
    pub fn cut(&self) {
        self.link.state().fault = Some(Fault::Cut);
        self.disconnect();
    }

    /// Closes the connections that are open now.
    pub fn disconnect(&self) {
        for stream in self.link.state().connections.drain().flat_map(|(_, streams)| streams) {
            let _ = stream.shutdown(Shutdown::Both);
        }
        self.link.changed.notify_all();
    }

    /// Keeps connections open but passes nothing on, not even their closing, until [`Self::restore`].
    pub fn stall(&self) {
        self.set(Some(Fault::Stall));
    }

    /// Holds each chunk back for `delay`, in both directions, until [`Self::restore`].
    pub fn delay(&self, delay: Duration) {
        self.set(Some(Fault::Delay(delay)));
    }

    pub fn restore(&self) {
        self.set(None);
    }

    fn set(&self, fault: Option<Fault>) {
        self.link.state().fault = fault;
        self.link.changed.notify_all();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.link.state().closed = true;
        self.cut();
        // Wakes the thread that waits in `accept`.
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

impl Link {
    fn carry(&self, id: usize, client: TcpStream, target_port: u16) -> io::Result<()> {
        let (client, server) = (Arc::new(client), Arc::new(TcpStream::connect((Ipv4Addr::LOCALHOST, target_port))?));
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        {
            let mut state = self.state();
            if state.fault == Some(Fault::Cut) {
                return Ok(());
            }
            state.connections.insert(id, [Arc::clone(&client), Arc::clone(&server)]);
        }
        thread::scope(|scope| {
            scope.spawn(|| self.pump(id, &client, &server));
            self.pump(id, &server, &client);
        });
        self.state().connections.remove(&id);
        Ok(())
    }

    fn pump(&self, id: usize, mut from: &TcpStream, mut to: &TcpStream) {
        let mut chunk = vec![0; 64 * 1024];
        loop {
            let length = from.read(&mut chunk).unwrap_or(0);
            let is_stalled =
                |state: &mut State| state.fault == Some(Fault::Stall) && state.connections.contains_key(&id);
            let fault = self.changed.wait_while(self.state(), is_stalled).unwrap_or_else(PoisonError::into_inner).fault;
            if let Some(Fault::Delay(delay)) = fault {
                thread::sleep(delay);
            }
            if length == 0 || to.write_all(&chunk[..length]).is_err() {
                let _ = to.shutdown(Shutdown::Write);
                return;
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
