//! Streams, events and stream capture.

use cudarc::driver::sys::CUresult;

use super::Out;
use crate::Driver;
use crate::ledger::Handle;

impl Driver {
    /// Ends the open captures as the driver does after an error, which is with no graph.
    pub(crate) fn abandon_captures(&mut self) {
        for graph in std::mem::take(&mut self.captures).into_values() {
            if self.ledger.is_alive(graph) {
                _ = self.ledger.destroy("graph", graph);
            }
        }
    }
}

export! {
    fn cuStreamCreate(driver, stream: Out<Handle>, _flags: u32) {
        driver.require_context()?;
        stream.write(driver.ledger.create("stream", None));
    }

    fn cuStreamDestroy_v2(driver, stream: Handle) {
        if driver.captures.contains_key(&stream) {
            driver.ledger.violation("comes before the end of its capture");
        }
        driver.ledger.destroy("stream", stream)?;
    }

    fn cuStreamSynchronize(driver, stream: Handle) {
        driver.ledger.check("stream", stream)?;
        driver.ledger.finish(|other| other == stream);
    }

    fn cuStreamWaitEvent(driver, stream: Handle, event: Handle, _flags: u32) {
        driver.ledger.check("stream", stream)?;
        driver.ledger.check("event", event)?;
        if let Some(&graph) = driver.captures.get(&event) {
            driver.captures.insert(stream, graph);
        }
    }

    fn cuEventCreate(driver, event: Out<Handle>, _flags: u32) {
        driver.require_context()?;
        event.write(driver.ledger.create("event", None));
    }

    fn cuEventDestroy_v2(driver, event: Handle) {
        driver.ledger.destroy("event", event)?;
    }

    fn cuEventRecord(driver, event: Handle, stream: Handle) {
        driver.ledger.check("event", event)?;
        match driver.captures.get(&stream) {
            Some(&graph) => _ = driver.captures.insert(event, graph),
            None => driver.ledger.enqueue(stream, [event].into())?,
        }
    }

    fn cuEventQuery(driver, event: Handle) {
        driver.ledger.check("event", event)?;
        if driver.ledger.pending(event).is_some() {
            return Err(CUresult::CUDA_ERROR_NOT_READY);
        }
    }

    fn cuEventSynchronize(driver, event: Handle) {
        driver.ledger.check("event", event)?;
        driver.ledger.finish_at(event);
    }

    #[since(12_080)]
    fn cuEventElapsedTime_v2(driver, milliseconds: Out<f32>, start: Handle, end: Handle) {
        for event in [start, end] {
            driver.ledger.check("event", event)?;
            if driver.ledger.pending(event).is_some() {
                return Err(CUresult::CUDA_ERROR_NOT_READY);
            }
        }
        milliseconds.write(1.0);
    }

    fn cuThreadExchangeStreamCaptureMode(_, _mode: *mut u32) {}

    fn cuStreamIsCapturing(driver, stream: Handle, status: Out<u32>) {
        driver.ledger.check("stream", stream)?;
        status.write(driver.captures.contains_key(&stream).into());
    }

    fn cuStreamBeginCapture_v2(driver, stream: Handle, _mode: u32) {
        driver.ledger.check("stream", stream)?;
        driver.captures.insert(stream, driver.ledger.create("graph", None));
    }

    fn cuStreamEndCapture(driver, stream: Handle, graph: Out<Handle>) {
        let captured = *driver.captures.get(&stream).ok_or(CUresult::CUDA_ERROR_ILLEGAL_STATE)?;
        driver.captures.retain(|_, into| *into != captured);
        graph.write(captured);
    }
}
