//! Powers off at once when the BMC asks for a shutdown, which spares the operator the grace period.

use std::{
    fs::File,
    io::{self, Read},
    mem::offset_of,
    path::Path,
    thread,
};

use libc::input_event;
use rustix::system::{RebootCommand, reboot};

use super::{say, sysfs};

const EV_KEY: u16 = 1;
const KEY_POWER: u16 = 116;

pub fn watch() -> io::Result<()> {
    let is_button = |input: &Path| {
        sysfs::name(input).starts_with("event") && sysfs::is(input, "device/name", "Power Button")
    };
    for button in sysfs::entries("/sys/class/input").iter().filter(|input| is_button(input)) {
        let events = File::open(Path::new("/dev/input").join(sysfs::name(button)))?;
        thread::Builder::new().spawn(|| power_off_when_pressed(events))?;
    }
    Ok(())
}

fn power_off_when_pressed(mut events: File) -> io::Result<()> {
    let power_key = [EV_KEY.to_ne_bytes(), KEY_POWER.to_ne_bytes()].concat();
    let mut event = [0; size_of::<input_event>()];
    while !event[offset_of!(input_event, type_)..].starts_with(&power_key) {
        events.read_exact(&mut event)?;
    }
    say("powering off");
    Ok(reboot(RebootCommand::PowerOff)?)
}
