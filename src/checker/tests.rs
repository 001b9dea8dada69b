//! The checker's line, its time limit, its retries and its pause, on a paused clock.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::io::{AsyncWriteExt, copy, sink};
use tokio::net::TcpListener;
use tokio::sync::Mutex;
use tokio::task::{JoinSet, LocalSet};
use tokio::time::{Instant, sleep};

use super::{Checker, Endpoint, Http, PAUSE, Provider, Review};
use crate::policy::{Evidence, Opinion};

const LIMIT: Duration = Duration::from_secs(20);

/// Takes its questions one at a time.
struct SerialModel {
    seconds: Rc<Cell<u64>>,
    busy: Mutex<()>,
}

#[async_trait(?Send)]
impl Checker for SerialModel {
    async fn complete(&self, _question: &str, _deadline: Instant) -> Result<String, String> {
        let _turn = self.busy.lock().await;
        sleep(Duration::from_secs(self.seconds.get())).await;
        Ok(r#"{"verdict": "allow"}"#.into())
    }
}

fn review(seconds: u64) -> (Rc<Review>, Rc<Cell<u64>>) {
    let seconds = Rc::new(Cell::new(seconds));
    let model = SerialModel {
        seconds: seconds.clone(),
        busy: Mutex::default(),
    };
    (Rc::new(Review::new(Box::new(model), LIMIT)), seconds)
}

/// How many of so many questions at once are allowed, and after how many seconds the last ends.
async fn batch(review: &Rc<Review>, size: usize) -> (usize, u64) {
    let (tasks, start) = (LocalSet::new(), Instant::now());
    let mut asked = JoinSet::new();
    for review in std::iter::repeat_n(review.clone(), size) {
        asked.spawn_local_on(
            async move { review.opinion(&Evidence::default()).await },
            &tasks,
        );
    }
    let opinions = tasks.run_until(asked.join_all()).await;
    let allowed = opinions
        .iter()
        .filter(|opinion| matches!(opinion, Opinion::Allow(_)));
    (allowed.count(), start.elapsed().as_secs())
}

#[tokio::test(start_paused = true)]
async fn a_batch_waits_in_line_for_a_checker_that_takes_one_at_a_time() {
    assert_eq!(batch(&review(19).0, 50).await, (50, 50 * 19));
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_times_out_is_one_failure_and_three_pause_the_checker() {
    let (review, seconds) = review(21);
    assert_eq!(batch(&review, 4).await, (0, 20));
    assert_eq!(review.take_news(), None);
    assert_eq!(batch(&review, 50).await, (0, 40));
    assert!(review.take_news().is_some());

    seconds.set(1);
    sleep(PAUSE - Duration::from_secs(1)).await;
    assert_eq!(batch(&review, 1).await, (0, 0));
    sleep(Duration::from_secs(1)).await;
    assert_eq!(batch(&review, 1).await, (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_failure_beside_a_success_does_not_pause_the_checker() {
    let (review, seconds) = review(21);
    for _ in 0..2 {
        assert_eq!(batch(&review, 1).await.0, 0);
    }
    seconds.set(2);
    let slow_down = async {
        sleep(Duration::from_secs(1)).await;
        seconds.set(100);
    };
    let ((allowed, _), ()) = tokio::join!(batch(&review, 2), slow_down);
    assert_eq!((allowed, review.take_news()), (1, None));
}

#[tokio::test(start_paused = true)]
async fn answers_to_others_do_not_keep_a_question_waiting_for_ever() {
    let (review, _) = review(1000);
    let others = async {
        for _ in 0..50 {
            sleep(Duration::from_secs(10)).await;
            review.answered.notify_waiters();
        }
    };
    assert_eq!(tokio::join!(batch(&review, 1), others).0, (0, 100));
}

/// After how many milliseconds a question fails, at a server that is always busy.
async fn millis_to_fail(headers: &'static str) -> u128 {
    let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", server.local_addr().unwrap());
    let serve = async {
        loop {
            let (mut stream, _) = server.accept().await.unwrap();
            stream.readable().await.unwrap();
            let answer = format!(
                "HTTP/1.1 503 Busy\r\n{headers}connection: close\r\ncontent-length: 0\r\n\r\n"
            );
            stream.write_all(answer.as_bytes()).await.unwrap();
            let _ = copy(&mut stream, &mut sink()).await;
        }
    };
    let http = Http::new(Endpoint {
        provider: Provider::OpenAi,
        model: "m".into(),
        url: url.parse().unwrap(),
        key: None,
        is_local: true,
    });
    let start = Instant::now();
    let why = tokio::select! {
        answer = http.complete("?", start + LIMIT) => answer.unwrap_err(),
        never = serve => never,
    };
    assert!(why.contains("503"), "{why}");
    start.elapsed().as_millis()
}

#[tokio::test(start_paused = true)]
async fn a_retry_waits_as_long_as_the_server_asks_unless_that_leaves_too_little_time() {
    for (headers, millis) in [
        ("", 500 + 1000),
        ("retry-after: 3\r\n", 2 * 3000),
        ("retry-after-ms: 20\r\nretry-after: 3\r\n", 2 * 20),
        ("retry-after: 8\r\n", 8000),
        ("retry-after: Fri, 01 Jan 2100 00:00:00 GMT\r\n", 0),
        ("x-should-retry: false\r\n", 0),
    ] {
        assert_eq!(millis_to_fail(headers).await, millis, "{headers}");
    }
}
