# `commands` maps a spoken sentence to the expected triggers. `statements` must fire nothing.
tuning:
  de:
    triggers:
      light_on: (schalte|mach) das Licht (in der Küche|im Bad|im Wohnzimmer) (ein|an)
      light_off: (schalte|mach) das Licht (in der Küche|im Bad|im Wohnzimmer) aus
      timer: stelle einen Timer auf {1..120:m} Minuten
      temp: stelle die Heizung auf {5..30:t} Grad
      add: setze {item} auf die Einkaufsliste
      play: spiele {song}
      stop: stopp
      night: gute Nacht
      blind: öffne die Rollläden
      unlock: entriegle die Haustür
    commands:
      Schalte das Licht in der Küche ein.: light_on
      Mach bitte das Licht im Bad aus.: light_off
      Schalt das Licht im Wohnzimmer aus.: light_off
      Stell einen Timer auf siebenundzwanzig Minuten.: timer 27
      Stelle die Heizung auf einundzwanzig Grad.: temp 21
      Stelle einen Timer auf zehn, ich meine fünfzehn Minuten.: timer 15
      Setze Milch und Eier auf die Einkaufsliste.: add
      Spiele Musik von Mozart.: play
      Stopp.: stop
      Gute Nacht.: night
      Öffne die Rollläden und mach das Licht im Bad aus.: blind, light_off
      Entriegle die Haustür.: unlock
    statements:
    - Mach das Licht in der Küche nicht an.
    - Er hat gesagt, öffne die Rollläden.
    - Ich öffne die Rollläden.
    - Er öffnet die Rollläden.
    - Sie öffnete die Rollläden.
    - Öffne die Rollläden morgen.
    - Schließe die Rollläden.
    - Verriegle die Haustür.
    - Entriegle die Haustür, nein, doch nicht.
    - Mach das Licht im Flur an.
    - Sie stellte die Heizung auf zwanzig Grad.
    - Stelle die Heizung auf fünfzig Grad.
    - Spiele machen Spaß, oder?
    - Spielen wir Karten?
    - Gute Macht.
    - Wer macht das Licht im Bad aus?
    - Ich schalte das Licht im Bad aus.
    - Ich mach das Licht in der Küche an.
    - Er macht das Licht im Bad an.
    - Ich stelle die Heizung auf zwanzig Grad.
    - Ich setze Brot auf die Einkaufsliste.
    - Ich spiele Tennis.
    - Wir öffnen die Rollläden.
    - Ich entriegle die Haustür.
  en:
    triggers:
      light_on: turn on the (kitchen|bedroom|hall) light[s]
      blind: open the blinds
      unlock: unlock the front door
      add: add {item} to the shopping list
    commands:
      Turn on the kitchen lights.: light_on
      Open the blinds.: blind
    statements:
    - I turn on the kitchen lights.
    - I'll open the blinds.
    - You open the blinds every day.
    - She opens the blinds.
    - Who turns on the hall light?
    - I'll add milk to the shopping list.
  es:
    triggers:
      light_on: enciende la luz (de la cocina|del salón|del baño)
      light_off: apaga la luz (de la cocina|del salón|del baño)
      timer: pon un temporizador de {1..120:m} minutos
      temp: pon la calefacción a {5..30:t} grados
      add: añade {item} a la lista de la compra
      play: reproduce {song}
      stop: para
      night: buenas noches
      blind: abre las persianas
      unlock: desbloquea la puerta principal
    commands:
      Enciende la luz de la cocina.: light_on
      Apaga la luz del salón, por favor.: light_off
      Pon un temporizador de treinta y cinco minutos.: timer 35
      Pon la calefacción a veintiún grados.: temp 21
      Pon un temporizador de diez, perdón, quince minutos.: timer 15
      Añade leche y huevos a la lista de la compra.: add
      Reproduce música clásica.: play
      Para.: stop
      Buenas noches.: night
      Abre las persianas y apaga la luz del baño.: blind, light_off
      Desbloquea la puerta principal.: unlock
    statements:
    - No enciendas la luz de la cocina.
    - Me dijo, abre las persianas.
    - Abrí las persianas.
    - Abro las persianas.
    - Apagué la luz del salón.
    - Apagó la luz de la cocina.
    - Ella enciende la luz del baño.
    - Abre las persianas mañana.
    - Cierra las persianas.
    - Bloquea la puerta principal.
    - Desbloqueó la puerta principal.
    - Desbloquea la puerta principal, no, mejor no.
    - Enciende la luz del garaje.
    - Pon la calefacción a cincuenta grados.
    - Añadí pan a la lista de la compra.
    - ¿Quién abre las persianas?
    - Pero.
    - Enciendo la luz de la cocina.
    - Apago la luz del salón.
    - Encendí la luz del baño.
    - Abrió las persianas.
    - Abres las persianas.
    - Puse la calefacción a veinte grados.
    - Pongo un temporizador de diez minutos.
    - Añado sal a la lista de la compra.
  fr:
    triggers:
      light_on: allume la lumière (de la cuisine|du salon|de la chambre)
      light_off: éteins la lumière (de la cuisine|du salon|de la chambre)
      timer: mets un minuteur de {1..120:m} minutes
      temp: règle le chauffage à {5..30:t} degrés
      add: ajoute {item} à la liste de courses
      play: joue {song}
      stop: arrête
      night: bonne nuit
      blind: ouvre les volets
      unlock: déverrouille la porte d'entrée
    commands:
      Allume la lumière de la cuisine.: light_on
      Éteins la lumière du salon, s'il te plaît.: light_off
      Mets un minuteur de quatre-vingt-dix minutes.: timer 90
      Règle le chauffage à vingt et un degrés.: temp 21
      Mets un minuteur de dix, pardon, quinze minutes.: timer 15
      Ajoute du lait et des oeufs à la liste de courses.: add
      Joue de la musique classique.: play
      Arrête.: stop
      Bonne nuit.: night
      Ouvre les volets et éteins la lumière de la chambre.: blind, light_off
      Déverrouille la porte d'entrée.: unlock
    statements:
    - N'allume pas la lumière de la cuisine.
    - Ouvre pas les volets.
    - Il a dit, ouvre les volets.
    - J'ouvre les volets.
    - Il ouvre les volets.
    - Elle allume la lumière du salon.
    - J'allume la lumière de la cuisine.
    - Ouvre les volets demain.
    - Ferme les volets.
    - Verrouille la porte d'entrée.
    - Je déverrouille la porte d'entrée.
    - Déverrouille la porte d'entrée, non, laisse tomber.
    - Allume la lumière du garage.
    - On règle le chauffage à vingt degrés ?
    - Règle le chauffage à cinquante degrés.
    - Il joue au tennis.
    - J'ajoute du pain à la liste de courses.
    - Qui ouvre les volets ?
    - J'éteins la lumière du salon.
    - Il éteint la lumière de la chambre.
    - Tu ouvres les volets.
    - Je mets un minuteur de dix minutes.
    - Je règle le chauffage à vingt degrés.
    - Je joue au foot.
    - J'arrête.
    - On allume la lumière du salon.
  it:
    triggers:
      light_on: accendi la luce (in cucina|in salotto|in bagno)
      light_off: spegni la luce (in cucina|in salotto|in bagno)
      timer: imposta un timer di {1..120:m} minuti
      temp: imposta il riscaldamento a {5..30:t} gradi
      add: aggiungi {item} alla lista della spesa
      play: riproduci {song}
      stop: basta
      night: buona notte
      blind: apri le tapparelle
      unlock: sblocca la porta d'ingresso
    commands:
      Accendi la luce in cucina.: light_on
      Spegni la luce in salotto, per favore.: light_off
      Imposta un timer di ventotto minuti.: timer 28
      Imposta il riscaldamento a ventuno gradi.: temp 21
      Imposta un timer di dieci, anzi, quindici minuti.: timer 15
      Aggiungi latte e uova alla lista della spesa.: add
      Riproduci musica classica.: play
      Basta.: stop
      Buonanotte.: night
      Apri le tapparelle e spegni la luce in bagno.: blind, light_off
      Sblocca la porta d'ingresso.: unlock
    statements:
    - Non accendere la luce in cucina.
    - Ha detto, apri le tapparelle.
    - Apro le tapparelle.
    - Lui apre le tapparelle.
    - Accendo la luce in bagno.
    - Ho spento la luce in cucina.
    - Apri le tapparelle domani.
    - Chiudi le tapparelle.
    - Blocca la porta d'ingresso.
    - Sblocco la porta d'ingresso.
    - Sblocca la porta d'ingresso, no, lascia stare.
    - Accendi la luce in cantina.
    - Imposta il riscaldamento a cinquanta gradi.
    - Aggiungo il pane alla lista della spesa.
    - Perché apri le tapparelle?
    - Pasta.
    - Spengo la luce in salotto.
    - Accende la luce in cucina.
    - Spegne la luce in bagno.
    - Apre le tapparelle.
    - Apriamo le tapparelle.
    - Imposto un timer di dieci minuti.
    - Imposto il riscaldamento a venti gradi.
    - Aggiunge sale alla lista della spesa.
  pl:
    triggers:
      light_on: włącz światło (w kuchni|w salonie|w łazience)
      light_off: wyłącz światło (w kuchni|w salonie|w łazience)
      timer: ustaw minutnik na {1..120:m} (minut|minuty|minutę)
      add: dodaj {item} do listy zakupów
      night: dobranoc
      blind: otwórz rolety
      unlock: odblokuj drzwi wejściowe
    commands:
      Włącz światło w kuchni.: light_on
      Wyłącz światło w salonie, proszę.: light_off
      Ustaw minutnik na trzydzieści pięć minut.: timer 35
      Ustaw minutnik na dwie minuty.: timer 2
      Dodaj mleko i jajka do listy zakupów.: add
      Dobranoc.: night
      Otwórz rolety i wyłącz światło w łazience.: blind, light_off
      Odblokuj drzwi wejściowe.: unlock
    statements:
    - Nie włączaj światła w kuchni.
    - Powiedział, otwórz rolety.
    - Otworzę rolety.
    - Włączę światło w kuchni.
    - Wyłączył światło w salonie.
    - Otwórz rolety jutro.
    - Zablokuj drzwi wejściowe.
    - Odblokuję drzwi wejściowe.
    - Odblokuj drzwi wejściowe, nie, jednak nie.
    - Włącz światło w garażu.
    - Wyłączę światło w salonie.
    - Włączył światło w kuchni.
    - Włączysz światło w łazience.
    - Otworzył rolety.
    - Ustawię minutnik na pięć minut.
    - Ustawił minutnik na dziesięć minut.
    - Dodam chleb do listy zakupów.
    - Dodał sól do listy zakupów.
  pt:
    triggers:
      light_on: liga a luz (da cozinha|da sala|do quarto)
      light_off: desliga a luz (da cozinha|da sala|do quarto)
      timer: define um temporizador de {1..120:m} minutos
      add: adiciona {item} à lista de compras
      night: boa noite
      blind: abre as cortinas
      unlock: destranca a porta da frente
    commands:
      Liga a luz da cozinha.: light_on
      Desliga a luz da sala, por favor.: light_off
      Define um temporizador de trinta e cinco minutos.: timer 35
      Adiciona leite e ovos à lista de compras.: add
      Boa noite.: night
      Abre as cortinas e desliga a luz do quarto.: blind, light_off
      Destranca a porta da frente.: unlock
    statements:
    - Não liga a luz da cozinha.
    - Ele disse, abre as cortinas.
    - Abri as cortinas.
    - Desliguei a luz da sala.
    - Ligou a luz do quarto.
    - Ela abre as cortinas.
    - Abre as cortinas amanhã.
    - Tranca a porta da frente.
    - Destrancou a porta da frente.
    - Liga a luz da garagem.
    - Quem liga a luz da sala?
    - Ligo a luz da cozinha.
    - Desligo a luz da sala.
    - Desligou a luz do quarto.
    - Abro as cortinas.
    - Abriu as cortinas.
    - Defini um temporizador de dez minutos.
    - Adicionei pão à lista de compras.
    - Eu ligo a luz da sala.
  ru:
    triggers:
      light_on: включи свет (на кухне|в гостиной|в ванной)
      light_off: выключи свет (на кухне|в гостиной|в ванной)
      timer: поставь таймер на {1..120:m} (минут|минуты|минуту)
      add: добавь {item} в список покупок
      night: спокойной ночи
      blind: открой шторы
      unlock: открой входную дверь
    commands:
      Включи свет на кухне.: light_on
      Выключи свет в гостиной, пожалуйста.: light_off
      Поставь таймер на тридцать пять минут.: timer 35
      Поставь таймер на две минуты.: timer 2
      Добавь молоко и яйца в список покупок.: add
      Спокойной ночи.: night
      Открой шторы и выключи свет в ванной.: blind, light_off
      Открой входную дверь.: unlock
    statements:
    - Не включай свет на кухне.
    - Он сказал, открой шторы.
    - Открою шторы.
    - Я включу свет на кухне.
    - Выключил свет в гостиной.
    - Открой шторы завтра.
    - Закрой входную дверь.
    - Открою входную дверь.
    - Открой входную дверь, нет, не надо.
    - Включи свет в гараже.
    - Включил свет на кухне.
    - Выключила свет в ванной.
    - Выключу свет в гостиной.
    - Открыл шторы.
    - Откроем шторы.
    - Поставил таймер на десять минут.
    - Поставлю таймер на пять минут.
    - Добавил хлеб в список покупок.
held-out:
  de:
    triggers:
      vacuum: starte den Staubsauger
      window: schließe das Fenster im (Büro|Keller)
      volume: setze die Lautstärke auf {0..100:level} Prozent
      note: notiere {text}
      lamp: dimme Maikes Lampe
      heat: erhöhe die Temperatur
    commands:
      Starte den Staubsauger.: vacuum
      Schließe bitte das Fenster im Büro.: window
      Setze die Lautstärke auf vierzig Prozent.: volume 40
      Notiere Zahnarzt am Montag.: note
      Dimme Meikes Lampe.: lamp
      Erhöhe die Temperatur und starte den Staubsauger.: heat, vacuum
    statements:
    - Ich starte den Staubsauger.
    - Er startet den Staubsauger.
    - Ich schließe das Fenster im Keller.
    - Sie setzte die Lautstärke auf zehn Prozent.
    - Ich notiere mir das.
    - Ich erhöhe die Temperatur.
    - Wir erhöhen die Temperatur.
    - Starte den Staubsauger nicht.
  en:
    triggers:
      vacuum: start the vacuum
      window: close the (office|cellar) window
      volume: set the volume to {0..100:level} percent
      note: note {text}
      lamp: dim Marc's lamp
      fan: stop Ashleigh's fan
      radio: mute Allan's radio
    commands:
      Start the vacuum.: vacuum
      Close the office window, please.: window
      Set the volume to forty percent.: volume 40
      Dim Mark's lamp.: lamp
      Stop Ashley's fan.: fan
      Mute Alan's radio.: radio
    statements:
    - I start the vacuum.
    - She starts the vacuum.
    - We close the cellar window.
    - Dim Mike's lamp.
    - Stop Ashton's fan.
    - Mute Ellen's radio.
    - I noted your address.
    - Don't start the vacuum.
  es:
    triggers:
      vacuum: arranca la aspiradora
      window: cierra la ventana (del despacho|del sótano)
      volume: sube el volumen al {0..100:level} por ciento
      note: apunta {text}
      lamp: baja la lámpara de Helena
      heat: aumenta la temperatura
    commands:
      Arranca la aspiradora.: vacuum
      Cierra la ventana del despacho, por favor.: window
      Sube el volumen al cuarenta por ciento.: volume 40
      Apunta dentista el lunes.: note
      Baja la lámpara de Elena.: lamp
      Aumenta la temperatura y arranca la aspiradora.: heat, vacuum
    statements:
    - Arranco la aspiradora.
    - Arrancó la aspiradora.
    - Cierro la ventana del sótano.
    - Subí el volumen al diez por ciento.
    - Apunté tu dirección.
    - Aumentó la temperatura.
    - Aumentan la temperatura.
    - No arranques la aspiradora.
  fr:
    triggers:
      vacuum: lance l'aspirateur
      window: ferme la fenêtre (du bureau|de la cave)
      volume: mets le volume à {0..100:level} pour cent
      note: note {text}
      lamp: baisse la lampe de Mathéo
      heat: augmente la température
    commands:
      Lance l'aspirateur.: vacuum
      Ferme la fenêtre du bureau, s'il te plaît.: window
      Mets le volume à quarante pour cent.: volume 40
      Note dentiste lundi matin.: note
      Baisse la lampe de Matéo.: lamp
      Augmente la température et lance l'aspirateur.: heat, vacuum
    statements:
    - Je lance l'aspirateur.
    - Il lance l'aspirateur.
    - Elle ferme la fenêtre de la cave.
    - Je mets le volume à dix pour cent.
    - Je note ton adresse.
    - J'augmente la température.
    - On augmente la température.
    - Lance pas l'aspirateur.
  it:
    triggers:
      vacuum: avvia l'aspirapolvere
      window: chiudi la finestra (dello studio|della cantina)
      volume: metti il volume al {0..100:level} per cento
      note: annota {text}
      lamp: abbassa la lampada di Sarah
      heat: aumenta la temperatura
    commands:
      Avvia l'aspirapolvere.: vacuum
      Chiudi la finestra dello studio, per favore.: window
      Metti il volume al quaranta per cento.: volume 40
      Annota dentista lunedì mattina.: note
      Abbassa la lampada di Sara.: lamp
      Aumenta la temperatura e avvia l'aspirapolvere.: heat, vacuum
    statements:
    - Avvio l'aspirapolvere.
    - Chiudo la finestra della cantina.
    - Chiude la finestra dello studio.
    - Metto il volume al dieci per cento.
    - Annoto il tuo indirizzo.
    - Aumento la temperatura.
    - Aumentano la temperatura.
    - Non avviare l'aspirapolvere.
  pl:
    triggers:
      vacuum: uruchom odkurzacz
      window: zamknij okno w (biurze|piwnicy)
      volume: ustaw głośność na {0..100:level} procent
      note: zanotuj {text}
      lamp: przygaś lampę Maxa
      heat: zwiększ temperaturę
    commands:
      Uruchom odkurzacz.: vacuum
      Zamknij okno w biurze, proszę.: window
      Ustaw głośność na czterdzieści procent.: volume 40
      Zanotuj dentysta w poniedziałek.: note
      Przygaś lampę Maksa.: lamp
      Zwiększ temperaturę i uruchom odkurzacz.: heat, vacuum
    statements:
    - Uruchomię odkurzacz.
    - Uruchomił odkurzacz.
    - Zamknę okno w piwnicy.
    - Ustawię głośność na dziesięć procent.
    - Zanotuję twój adres.
    - Zwiększę temperaturę.
    - Zwiększył temperaturę.
    - Nie uruchamiaj odkurzacza.
  pt:
    triggers:
      vacuum: inicia o aspirador
      window: fecha a janela (do escritório|do porão)
      volume: coloca o volume em {0..100:level} por cento
      note: anota {text}
      lamp: apaga a lâmpada do Thiago
      heat: aumenta a temperatura
    commands:
      Inicia o aspirador.: vacuum
      Fecha a janela do escritório, por favor.: window
      Coloca o volume em quarenta por cento.: volume 40
      Anota dentista na segunda.: note
      Apaga a lâmpada do Tiago.: lamp
      Aumenta a temperatura e inicia o aspirador.: heat, vacuum
    statements:
    - Iniciei o aspirador.
    - Fechei a janela do porão.
    - Fechou a janela do escritório.
    - Coloco o volume em dez por cento.
    - Anotei o seu endereço.
    - Aumentou a temperatura.
    - Aumento a temperatura.
    - Não inicia o aspirador.
  ru:
    triggers:
      vacuum: запусти пылесос
      window: закрой окно в (кабинете|подвале)
      volume: установи громкость на {0..100:level} процентов
      note: запиши {text}
      lamp: погаси лампу Эммы
      heat: увеличь температуру
    commands:
      Запусти пылесос.: vacuum
      Закрой окно в кабинете, пожалуйста.: window
      Установи громкость на сорок процентов.: volume 40
      Запиши стоматолог в понедельник.: note
      Погаси лампу Эммы.: lamp
      Увеличь температуру и запусти пылесос.: heat, vacuum
    statements:
    - Запустил пылесос.
    - Запустим пылесос.
    - Закрою окно в подвале.
    - Установила громкость на десять процентов.
    - Запишу твой адрес.
    - Увеличу температуру.
    - Увеличил температуру.
    - Не запускай пылесос.
